// The page, and how text from the data is set on it.
#import "formats.typ": formats, to-datetime

/// The built-in font families, then those of the config, then the template's own.
#let fonts = json("fonts.json")

#let muted = rgb("#59636e")
#let rule = 0.5pt + rgb("#d1d9e0")

#let line-end = regex("\r\n|[\r\n]")
// A word this long may not fit a column.
#let long-word = regex("\S{25,}")
#let right-to-left = regex("[\p{Arabic}\p{Hebrew}\p{Syriac}\p{Thaana}\p{Nko}]")
// These scripts have no spaces, and their own rules for where a line may end.
#let unspaced = regex("[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")

#let isolated(body, needed) = if needed { "\u{2068}" + body + "\u{2069}" } else { body }

#let typed-line(line, rtl) = {
  let mixed = rtl or line.contains(right-to-left)
  let done = 0
  let body = for word in line.matches(long-word).filter(word => not word.text.contains(unspaced)) {
    let chunks = word.text.clusters().chunks(6).map(array.join)
    // Unlike a zero-width space, this leaves nothing in an account number that is copied out.
    let breakable = chunks.join(h(0.001pt))
    line.slice(done, word.start)
    // In a box, a word that fits the column moves to the next line whole.
    if chunks.len() <= 10 and not mixed { box(breakable) } else { breakable }
    done = word.end
  }
  isolated(body + line.slice(done), mixed)
}

/// Text from the data, as typed. Each line runs in its own direction, and a very long word may break.
#let typed(value, rtl: false) = value.split(line-end).map(line => typed-line(line, rtl)).join(linebreak())

/// One line's worth of a text.
#let clipped(value) = {
  let clusters = value.replace(line-end, " ").clusters()
  if clusters.len() > 70 { clusters.slice(0, 70).join() + "…" } else { clusters.join(default: "") }
}

#let letter-paper-regions = ("US", "CA", "MX", "PR", "PH", "CL", "CO", "CR", "GT", "PA", "VE")

/// Paper, language, direction and PDF metadata, with the text `footer` and the page number on every page.
#let business-page(title: none, author: none, date: none, locale: "en", paper: auto, footer: "", body) = {
  let (language, region, rtl, number) = formats(locale)
  if paper == auto { paper = if region in letter-paper-regions { "us-letter" } else { "a4" } }
  set document(
    title: title,
    author: if author == none { () } else { author },
    date: if date == none { auto } else { to-datetime(date) },
  )
  set text(size: 9.5pt, fill: rgb("#1f2328"), lang: language, region: region, dir: if rtl { std.rtl } else { ltr })
  set par(leading: 0.7em)
  set page(
    paper: paper,
    margin: (x: 20mm, top: 20mm, bottom: 26mm),
    footer: context {
      set text(size: 8pt, fill: muted)
      let position = number(here().page()) + " / " + number(counter(page).final().first())
      grid(columns: (1fr, auto), column-gutter: 8mm, typed(clipped(footer), rtl: rtl), position)
    },
  )
  body
}
