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

/// A footer of this many characters fits the usual bottom margin.
#let short-footer = 70

/// Raises the bottom margin to hold a long footer.
#let with-room-for(footer, body) = {
  // Measured narrower than it is set, which allows for the page number and a template's wider margins.
  let height = measure(text(size: 8pt, footer), width: page.width - 90mm).height
  assert(height < page.height / 3, message: "the footer would fill a third of each page; shorten it")
  set page(margin: (bottom: calc.max(26mm, height + 20mm)), footer-descent: 8mm)
  body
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
  let footer = footer.replace(line-end, " ")
  set page(
    paper: paper,
    margin: (x: 20mm, top: 20mm, bottom: 26mm),
    footer: context {
      set text(size: 8pt, fill: muted)
      let position = number(here().page()) + " / " + number(counter(page).final().first())
      grid(columns: (1fr, auto), column-gutter: 8mm, typed(footer, rtl: rtl), position)
    },
  )
  if footer.clusters().len() <= short-footer { body } else { context with-room-for(typed(footer, rtl: rtl), body) }
}
