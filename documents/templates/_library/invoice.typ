// For a template whose schema marks its lines with `x-index: invoice-lines`.

#let extras = json("invoice.json")
#assert(extras != none, message: "this needs a currency, and valid lines that the schema marks with x-index: invoice-lines")

/// The figures that the XML, the mail and the index have too. Each amount is a decimal as text.
#let totals = extras.totals

/// For each line, its unit or the symbol of its unit code. It is empty for pieces.
#let units = extras.at("units", default: ())

/// In groups of four, or `none`.
#let iban = extras.at("iban", default: none)

/// How to pay: an `instruction` unless it is by transfer, `details` that each have a `label` and a `value`, and the `terms`.
#let payment = (instruction: none, details: (), terms: none) + extras.at("payment", default: (:))

/// Sentences that the law wants on the invoice, as it does within France.
#let notices = extras.notices

/// These two are bytes for `image`, or `none`.
#let logo = if extras.hasLogo { read("logo", encoding: none) }
#let payment-code = if "paymentCode" in extras { bytes(extras.paymentCode) }
