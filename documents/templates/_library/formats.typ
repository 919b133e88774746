// Numbers, money and dates, from a fixed table of Unicode CLDR formats.

#let table-entry(name) = {
  let line = read("locales.jsonl").split("\n").find(line => line.starts-with("[\"" + name + "\","))
  if line != none { json(bytes(line)).at(1) }
}

/// A decimal from text, or from a JSON number by way of its shortest spelling.
#let exact(value) = if type(value) == decimal { value } else { decimal(str(value)) }

#let minor-units(currency) = table-entry("currencies").at(currency)

/// To the currency's own digits, with halves away from zero.
#let round-money(value, currency) = calc.round(exact(value), digits: minor-units(currency))

#let to-datetime(iso) = {
  let (year, month, day) = iso.split("-").map(int)
  datetime(year: year, month: month, day: day)
}

#let local-digits(text, digits) = {
  if digits == "0123456789" { return text }
  text.replace(regex("[0-9]"), found => digits.codepoints().at(int(found.text)))
}

/// Never rounds: it pads to `places`, and keeps any further digits that are not zero.
#let spell(value, style, digits, places: 0) = {
  let value = exact(value)
  let (whole, ..rest) = str(calc.abs(value)).split(".")
  let fraction = rest.at(0, default: "").trim("0", at: end)
  fraction += "0" * calc.max(0, places - fraction.len())
  if whole.len() >= style.from {
    let cut = whole.len() - 3
    while cut > 0 {
      whole = whole.slice(0, cut) + style.group + whole.slice(cut)
      cut -= style.size
    }
  }
  let figures = local-digits(if fraction == "" { whole } else { whole + style.point + fraction }, digits)
  (if value < 0 { style.minus } else { style.plus }).replace("#", figures)
}

/// A symbol that would touch the digits with a letter, as in CHF 12.00, is set off by a space.
#let with-symbol(style, symbol) = {
  let edges = symbol.codepoints()
  let gap(edge) = if edge.contains(regex("[\p{S}\p{Z}]")) { "" } else { "\u{a0}" }
  let fill(pattern) = pattern
    .replace("¤#", "¤" + gap(edges.last()) + "#")
    .replace("#¤", "#" + gap(edges.first()) + "¤")
    .replace("¤", symbol)
  (..style, plus: fill(style.plus), minus: fill(style.minus))
}

/// The formats of a locale such as "de-CH": `#let (number, percent, money, date) = formats("de-CH")`.
#let formats(locale) = {
  let (language, ..subtags) = locale.split("-")
  let base = table-entry(language)
  assert(base != none, message: "the locale's language is not known; use a tag such as en-GB or de")
  let own = subtags.map(subtag => table-entry(language + "-" + subtag)).filter(entry => entry != none)
  // Of a script and a region, as in zh-Hant-HK, the script decides how dates are written.
  let own = own.at(0, default: (symbols: (:)))
  let symbols = base.symbols + own.symbols
  let (rtl, digits, number, percent, money, date, months) = base + own
  let money-style(currency) = with-symbol(money, symbols.at(currency, default: currency))
  (
    language: language,
    region: subtags.find(subtag => subtag.len() == 2),
    rtl: rtl,
    number: value => spell(value, number, digits),
    percent: value => spell(value, percent, digits),
    money: (value, currency) => spell(value, money-style(currency), digits, places: minor-units(currency)),
    date: iso => {
      let day = to-datetime(iso)
      date
        .replace("{y}", local-digits(str(day.year()), digits))
        .replace("{m}", months.at(day.month() - 1))
        .replace("{dd}", local-digits(day.display("[day]"), digits))
        .replace("{d}", local-digits(str(day.day()), digits))
    },
  )
}
