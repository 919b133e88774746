#import "/z29c/lib.typ": *

#let locale = data.at("locale", default: "en")
#let (rtl, date) = formats(locale)
#let typed = typed.with(rtl: rtl)
#let accent = rgb("#1b3a5c")

// A party is a name and its address lines, or all of that as one text.
#let lines-of(party) = {
  if type(party) == str { party.split(regex("\r?\n")) } else { (party.name, ..party.at("address", default: ())) }
}
#let sender = if "sender" in data { lines-of(data.sender) }

#show: business-page.with(
  title: data.title,
  author: if sender != none { sender.first() },
  date: data.at("date", default: none),
  locale: locale,
  paper: data.at("paper", default: auto),
  footer: data.at("reference", default: ""),
)
#set page(margin: (x: 25mm))
#set text(size: 10.5pt)
#set par(leading: 0.8em, spacing: 1.6em)
#show heading: set text(size: 14pt, fill: accent)
#show heading: set block(above: 12mm, below: 7mm)

#if sender != none {
  block(width: 100%, inset: (bottom: 4mm), stroke: (bottom: 1pt + accent), {
    text(size: 14pt, weight: "bold", fill: accent, typed(sender.first()))
    if sender.len() > 1 { linebreak() + text(size: 9pt, fill: muted, sender.slice(1).map(typed).join(" · ")) }
  })
}

#v(16mm)

#grid(
  columns: (1fr, 1fr),
  column-gutter: 10mm,
  align: (start, end),
  if "recipient" in data { lines-of(data.recipient).map(typed).join(linebreak()) },
  {
    if "date" in data { date(data.date) + linebreak() }
    if "reference" in data { text(fill: muted, typed(data.reference)) }
  },
)

#heading(typed(data.title))

#for paragraph in data.body.trim().split(regex("\r?\n([ \t]*\r?\n)+")) { par(typed(paragraph)) }

#if "signature" in data { block(above: 10mm, breakable: false, typed(data.signature)) }
