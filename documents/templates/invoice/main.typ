#import "/z29c/lib.typ": *
#import "/z29c/invoice.typ": iban, logo, notices, payment, payment-code, totals, units

#let locale = data.at("locale", default: "en")
#let (language, rtl, number, percent, money, date) = formats(locale)
#let translations = json("labels.json")
#let labels = translations.at(language, default: translations.en) + data.at("labels", default: (:))
#if data.at("type", default: none) == "credit-note" {
  labels += (invoice: labels.creditNote, number: labels.creditNumber)
} else if data.at("type", default: none) == "corrected-invoice" {
  labels += (invoice: labels.correctedInvoice, precedingInvoice: labels.replaces)
}

#let accent = rgb("#1b3a5c")
#let typed = typed.with(rtl: rtl)
#let labelled(name) = typed(labels.at(name))
#let caption(name) = text(size: 0.85em, weight: "bold", fill: muted, labelled(name))
#let amount(value) = money(value, data.currency)
#let is-zero(value) = exact(value) == 0
#let is-gross = data.at("pricesIncludeTax", default: false)
#let adjustments = data.at("adjustments", default: ())

// An account on the page invites a transfer, so it stands there only while one is due.
#let bank = if payment.details.any(detail => detail.label == "IBAN") {
  (data.bank.at("holder", default: none), "IBAN " + iban.replace(" ", "\u{a0}"))
  if "bic" in data.bank { ("BIC\u{a0}" + data.bank.bic,) }
}

#show: business-page.with(
  title: labels.invoice + " " + data.number,
  author: data.seller.name,
  date: data.date,
  locale: locale,
  paper: data.at("paper", default: auto),
  footer: (labels.invoice + " " + data.number, ..bank).filter(part => part != none).join(" · "),
)
#show heading: set text(size: 22pt, fill: accent)

#let party(party) = {
  text(size: 11pt, weight: "bold", typed(party.name))
  let town = ("postcode", "city").filter(name => name in party).map(name => party.at(name)).join(" ")
  // A country is named only where the two differ.
  let is-abroad = (data.seller, data.customer, party).map(each => each.at("country", default: none)).dedup().len() > 1
  let lines = (
    ..party.at("address", default: ()),
    town,
    if is-abroad { party.at("country", default: none) },
    ..("contact", "phone", "email").map(name => party.at(name, default: none)),
  )
  for line in lines.filter(line => line != none) { linebreak() + typed(line) }
  let ids = party + if "registration" in party { (registration: party.registration.id) }
  for name in ("taxId", "taxNumber", "registration").filter(name => name in ids) {
    linebreak() + text(fill: muted, labelled(name)) + [ ] + typed(ids.at(name))
  }
}

#let fact(name, show-as) = if name in data { ((name, show-as(data.at(name))),) }
#let facts = (
  ("number", typed(data.number)),
  ("date", date(data.date)),
  ..fact("precedingInvoice", earlier => typed(earlier.number) + if "date" in earlier { linebreak() + date(earlier.date) }),
  ..fact("deliveryDate", date),
  ..fact("period", period => date(period.start) + " –" + linebreak() + date(period.end)),
  ..fact("dueDate", date),
  ..fact("reference", typed),
  ..fact("orderReference", typed),
  ..fact("buyerReference", typed),
)

#if logo != none { block(below: 6mm, box(width: 60mm, image(logo, height: 16mm, fit: "contain", alt: data.seller.name))) }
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

#let others = ("deliverTo", "taxRepresentative").filter(name => data.at(name, default: (:)).len() > 0)
#if others.len() > 0 {
  v(5mm)
  grid(columns: (1fr, 1fr), column-gutter: 10mm, ..others.map(name => [#caption(name) #parbreak() #party((name: data.customer.name) + data.at(name))]))
}

#v(10mm)

#let parts = totals.lines + totals.adjustments
#let shows-rates = totals.taxes.len() > 1 or (totals.taxes.len() == 1 and parts.any(part => "rate" not in part))
#let shows-discounts = totals.lines.any(line => not is-zero(line.discount))
#let columns = (
  "description",
  "quantity",
  "unitPrice",
  ..if shows-discounts { ("discount",) },
  ..if shows-rates { ("tax",) },
  "amount",
)

/// The label of the wording that a category needs. An exemption's is in the data.
#let wordings = (E: none, AE: "reverseCharge", K: "intraCommunity", G: "export", O: "outsideScope")
#let worded = totals.taxes.map(tax => tax.category).filter(category => category in wordings)
/// Where several rates are shown, a mark leads from each 0% to its wording.
#let mark(category) = if shows-rates and category in worded { "*" * (1 + worded.position(each => each == category)) } else { "" }
#let rate(part) = if "rate" in part { if part.category != "O" { percent(part.rate) } + mark(part.category) } else { "" }

#let figures = data.items.zip(totals.lines, units).map(((item, line, unit)) => (
  number(item.at("quantity", default: 1)) + if unit != "" { " " + unit },
  amount(item.unitPrice) + if "priceQuantity" in item { " / " + number(item.priceQuantity) },
  ..if shows-discounts { (if is-zero(line.discount) { "" } else if is-zero(item.at("discount", default: 0)) { amount(line.discount) } else { percent(item.discount) },) },
  ..if shows-rates { (rate(line),) },
  amount(line.amount),
))

#let padding = 8pt

#let row(item, figures) = {
  // Only a description that might not fit on one page may be split between two.
  let long = item.description.len() + 60 * item.description.matches("\n").len() > 600
  let about = (
    item.at("articleNumber", default: none),
    if "period" in item { date(item.period.start) + " – " + date(item.period.end) },
  ).filter(part => part != none)
  let description = typed(item.description) + for part in about { linebreak() + text(size: 0.85em, fill: muted, typed(part)) }
  (description, ..figures).map(table.cell.with(breakable: long))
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

#let tax-rows = totals.taxes.map(tax => (
  [#if is-gross [#labelled("including") ]#labelled("tax") #rate(tax)] + if shows-rates or is-gross { text(fill: muted)[ × #amount(tax.base)] },
  amount(tax.amount),
))
#let adjustment-rows = adjustments.zip(totals.adjustments).map(((given, part)) => (
  box(typed(given.reason)) + if shows-rates and "rate" in part { text(fill: muted)[ (#rate(part))] },
  amount(part.amount),
))
#let stressed(name, value) = (labelled(name) + h(18mm), amount(value)).map(body => table.cell(
  fill: accent,
  inset: (y: 8pt),
  text(size: 11pt, weight: "bold", fill: white, body),
))
#let settlement-rows = (
  ..if not is-zero(totals.rounding) { (labelled("rounding"), amount(totals.rounding)) },
  ..if not is-zero(totals.prepaid) { (labelled("prepaid"), amount(-exact(totals.prepaid))) },
)

#align(end, block(breakable: false, above: 3mm, table(
  columns: 2,
  align: (start, end),
  inset: (x: padding, y: 5.5pt),
  stroke: none,
  // Many languages' word for a subtotal says that it is the net amount.
  ..if adjustments.len() > 0 { (labelled("lineSum"), amount(totals.subtotal)) } else if totals.taxes.len() > 0 and not is-gross {
    (labelled("subtotal"), amount(totals.subtotal))
  },
  ..adjustment-rows.flatten(),
  ..if adjustments.len() > 0 and totals.taxes.len() > 0 and not is-gross { (labelled("net"), amount(totals.net)) },
  ..if not is-gross { tax-rows.flatten() },
  ..if settlement-rows.len() > 0 { (strong(labelled("total")), strong(amount(totals.total))) } else { stressed("total", totals.total) },
  ..if is-gross { tax-rows.flatten() },
  ..if settlement-rows.len() > 0 { (..settlement-rows, ..stressed("due", totals.due)) },
)))

#if "convertedTax" in totals {
  let (currency, rate) = data.taxCurrency
  let exchange = number(1) + " " + data.currency + " = " + number(rate) + " " + currency
  align(end, block(above: 3mm, inset: (x: padding))[
    #labelled("tax") #text(fill: muted)[(#typed(exchange))] #h(4mm) #money(totals.convertedTax, currency)
  ])
}

#for category in worded {
  let wording = if category in ("E", "O") and "exemptionReason" in data {
    typed(data.exemptionReason)
  } else if category == "E" {
    typed(labels.exempt + " (" + data.exemptionCode + ")")
  } else { labelled(wordings.at(category)) }
  block(above: 5mm, if mark(category) != "" { mark(category) + " " } + wording)
}

#let remark(name, body) = if body != none { block(above: 9mm, sticky: true, caption(name)) + body }
#let remarks = {
  remark("payment", {
    for words in (payment.instruction, payment.terms).filter(words => words != none) { par(typed(words)) }
    if payment.details.len() > 0 {
      grid(columns: 2, column-gutter: 4mm, row-gutter: 0.65em, ..payment.details.map(((label, value)) => (
        text(fill: muted, typed(label)),
        typed(if label == "IBAN" { iban } else { value }),
      )).flatten())
    }
  })
  remark("notes", if data.at("notes", default: "") != "" { par(typed(data.notes)) })
}
#if payment-code == none { remarks } else {
  v(7mm)
  grid(
    columns: (1fr, 34mm),
    column-gutter: 8mm,
    remarks,
    block(breakable: false, align(center, {
      image(payment-code, width: 28mm, alt: labels.scanToPay)
      block(above: 1mm, text(size: 0.85em, fill: muted, labelled("scanToPay")))
    })),
  )
}
#if notices.len() > 0 { block(above: 7mm, text(size: 0.85em, fill: muted, notices.map(typed).join(linebreak()))) }
