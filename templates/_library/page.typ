// The page, and how text from the data is set on it.
#import "formats.typ": formats, to-datetime

/// The built-in font families, then those of the config, then the template's own.
#let fonts = json("fonts.json")

#let muted = rgb("#59636e")
#let rule = 0.5pt + rgb("#d1d9e0")

// A word this long may not fit a column.
#let long-word = regex("\S{25,}")
#let right-to-left = regex("[\p{Arabic}\p{Hebrew}\p{Syriac}\p{Thaana}\p{Nko}]")
// These scripts have no spaces, and their own rules for where a line may end.
#let unspaced = regex("[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")

#let breakable(line) = {
  let done = 0
  for word in line.matches(long-word).filter(word => not word.text.contains(unspaced)) {
    line.slice(done, word.start)
    // Unlike a zero-width space, this leaves nothing in an account number that is copied out.
    word.text.clusters().chunks(8).map(array.join).join(h(0.001pt))
    done = word.end
  }
  line.slice(done)
}

/// Text from the data, as typed. Each line runs in its own direction, and a very long word may break.
#let typed(value, rtl: false) = {
  let lines = value.split(regex("\r\n|[\r\n]")).map(line => {
    let isolate = rtl or line.contains(right-to-left)
    if isolate { "\u{2068}" + breakable(line) + "\u{2069}" } else { breakable(line) }
  })
  lines.join(linebreak())
}

#let letter-paper-regions = ("US", "CA", "MX", "PR", "PH", "CL", "CO", "CR", "GT", "PA", "VE")

/// Paper, language, direction and PDF metadata, with `footer` and the page number on every page.
#let business-page(title: none, author: none, date: none, locale: "en", paper: auto, footer: none, body) = {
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
      grid(columns: (1fr, auto), column-gutter: 8mm, footer, position)
    },
  )
  body
}
