// Every template can import this file as "/z29c/lib.typ".
#import "formats.typ": exact, formats, minor-units, round-money, to-datetime
#import "page.typ": business-page, fonts, muted, rule, typed

/// The command's `document.data`, already checked against the template's schema.
#let data = json("data.json")
