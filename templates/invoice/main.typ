#import "/z29c/lib.typ": *
#import "totals.typ": totals

#let locale = data.at("locale", default: "en")
#let (language, rtl, number, percent, money, date) = formats(locale)
#let translations = json("labels.json")
#let labels = translations.at(language, default: translations.en) + data.at("labels", default: (:))

#let accent = rgb("#1b3a5c")
#let typed = typed.with(rtl: rtl)
#let labelled(name) = typed(labels.at(name))
#let caption(name) = text(size: 0.85em, weight: "bold", fill: muted, labelled(name))
#let amount(value) = money(value, data.currency)
#let sums = totals(data)

#show: business-page.with(
  title: labels.invoice + " " + data.number,
  author: data.seller.name,
  date: data.date,
  locale: locale,
  paper: data.at("paper", default: auto),
  footer: labels.invoice + " " + data.number,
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

#let figures = data.items.zip(sums.lines).map(((item, line)) => (
  number(line.quantity) + if "unit" in item { " " + item.unit },
  amount(item.unitPrice),
  ..if shows-rates { (if line.rate == none { "" } else { percent(line.rate) },) },
  amount(line.amount),
))

#let padding = 8pt

#let row(item, figures) = {
  // Only a description that might not fit on one page may be split between two.
  let long = item.description.len() + 60 * item.description.matches("\n").len() > 600
  (typed(item.description), ..figures).map(table.cell.with(breakable: long))
}

#context {
  // Figures never wrap. Where they would crowd out the description, they are set smaller.
  let widths = range(columns.len() - 1).map(column => {
    let texts = figures.map(line => line.at(column))
    let longest = texts.sorted(key: figure => -figure.clusters().len()).slice(0, calc.min(texts.len(), 20))
    calc.max(measure(caption(columns.at(column + 1))).width, ..longest.map(figure => measure(figure).width))
  })
  let scale = calc.min(1, 90mm / widths.sum())
  let fitted(body) = if scale < 1 { text(size: scale * 1em, body) } else { body }
  table(
    columns: (1fr, ..widths.map(width => width * scale + 2 * padding + 3pt)),
    align: (start,) + (end,) * widths.len(),
    inset: (x: padding, y: 7.5pt),
    stroke: (x: none, top: none, bottom: rule),
    table.header(..columns.enumerate().map(((column, name)) => table.cell(
      fill: rgb("#eef2f6"),
      if column == 0 { caption(name) } else { fitted(caption(name)) },
    ))),
    ..data.items.zip(figures).map(((item, line)) => row(item, line.map(fitted))).flatten(),
  )
}

#align(end, block(breakable: false, above: 3mm, table(
  columns: 2,
  align: (start, end),
  inset: (x: padding, y: 5.5pt),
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
