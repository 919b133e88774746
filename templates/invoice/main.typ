#import "/z29c/lib.typ": *
#import "totals.typ": totals

#let locale = data.at("locale", default: "en")
#let (language, rtl, number, percent, money, date) = formats(locale)
#let translations = json("labels.json")
#let labels = translations.at(language, default: translations.en) + data.at("labels", default: (:))

#let accent = rgb("#1b3a5c")
#let typed = typed.with(rtl: rtl)
#let labelled(name) = typed(labels.at(name))
#let caption(name) = text(size: 8pt, weight: "bold", fill: muted, labelled(name))
#let amount(value) = money(value, data.currency)
#let sums = totals(data)

#show: business-page.with(
  title: labels.invoice + " " + data.number,
  author: data.seller.name,
  date: data.date,
  locale: locale,
  paper: data.at("paper", default: auto),
  footer: [#labelled("invoice") #typed(data.number)],
)
#show heading: set text(size: 22pt, fill: accent)

#let party(party) = {
  text(size: 11pt, weight: "bold", typed(party.name))
  for line in party.at("address", default: ()) { linebreak() + typed(line) }
  if "email" in party { linebreak() + typed(party.email) }
  if "taxId" in party { linebreak() + text(fill: muted, labelled("taxId")) + [ ] + typed(party.taxId) }
}

#let facts = (
  ("number", typed(data.number)),
  ("date", date(data.date)),
  ..if "dueDate" in data { (("dueDate", date(data.dueDate)),) },
  ..if "reference" in data { (("reference", typed(data.reference)),) },
)

#grid(
  columns: (1fr, 1fr),
  column-gutter: 10mm,
  row-gutter: 14mm,
  party(data.seller), align(end, heading(labelled("invoice"))),
  [#caption("billTo") #parbreak() #party(data.customer)],
  align(end, grid(
    columns: 2,
    column-gutter: 6mm,
    row-gutter: 0.9em,
    align: (start, end),
    ..facts.map(((name, value)) => (text(fill: muted, labelled(name)), value)).flatten(),
  )),
)

#v(10mm)

#let shows-rates = sums.taxes.len() > 1 or (sums.taxes.len() == 1 and sums.lines.any(line => line.rate == none))
#let columns = ("description", "quantity", "unitPrice", ..if shows-rates { ("tax",) }, "amount")

#let row(item, line) = {
  // Only a description that might not fit on one page may be split between two.
  let long = item.description.len() + 60 * item.description.matches("\n").len() > 600
  let cell = table.cell.with(breakable: long)
  (
    cell(typed(item.description)),
    cell(number(line.quantity) + if "unit" in item { "\u{a0}" + typed(item.unit) }),
    cell(amount(item.unitPrice)),
    ..if shows-rates { (cell(if line.rate != none { percent(line.rate) }),) },
    cell(amount(line.amount)),
  )
}

#table(
  columns: (1fr,) + (auto,) * (columns.len() - 1),
  align: (start,) + (end,) * (columns.len() - 1),
  inset: (x: 7pt, y: 7.5pt),
  stroke: (bottom: rule),
  table.header(..columns.map(name => table.cell(fill: rgb("#eef2f6"), caption(name)))),
  ..data.items.zip(sums.lines).map(((item, line)) => row(item, line)).flatten(),
)

#align(end, block(breakable: false, above: 3mm, table(
  columns: 2,
  align: (start, end),
  inset: (x: 7pt, y: 5.5pt),
  stroke: none,
  ..if sums.taxes.len() > 0 { (labelled("subtotal"), amount(sums.net)) },
  ..sums.taxes.map(tax => (
    [#labelled("tax") #percent(tax.rate)] + if shows-rates { text(fill: muted)[ × #amount(tax.base)] },
    amount(tax.amount),
  )).flatten(),
  ..(labelled("total") + h(18mm), amount(sums.total)).map(body => table.cell(
    fill: accent,
    inset: (y: 8pt),
    text(size: 11pt, weight: "bold", fill: white, body),
  )),
)))

#for name in ("payment", "notes").filter(name => data.at(name, default: "") != "") {
  block(above: 9mm, sticky: true, caption(name))
  par(typed(data.at(name)))
}
