#import "/z29c/formats.typ": exact, round-money

/// Each line is rounded, then tax is rounded once for each rate, so the printed figures add up.
#let totals(invoice) = {
  let round(value) = round-money(value, invoice.currency)
  let sum(parts) = parts.map(part => part.amount).sum(default: exact(0))
  let lines = invoice.items.map(item => {
    let quantity = exact(item.at("quantity", default: 1))
    let rate = item.at("taxRate", default: invoice.at("taxRate", default: none))
    (quantity: quantity, rate: if rate != none { exact(rate) }, amount: round(quantity * exact(item.unitPrice)))
  })
  let rates = lines.map(line => line.rate).filter(rate => rate != none).dedup().sorted()
  let taxes = rates.map(rate => {
    let base = sum(lines.filter(line => line.rate == rate))
    (rate: rate, base: base, amount: round(base * rate / 100))
  })
  (lines: lines, net: sum(lines), taxes: taxes, total: sum(lines) + sum(taxes))
}
