# Stripe's export of invoices, with all columns. It has no lines, and gives tax as an amount.
subject: acme
key: "stripe-{Number}"
document:
  template: invoice
  data:
    number: "{Number}"
    date: "{Finalized At (UTC)}"
    dueDate: "{Due Date (UTC)?}"
    currency: "{Currency}"
    seller: { name: Example Software Inc }
    customer:
      name: "{Customer Name}"
      address: ["{Customer Address Line1}", "{Customer Address City}", "{Customer Address Zip}"]
      country: "{Customer Address Country}"
      email: "{Customer Email}"
    items: [{ description: Subscription, unitPrice: "{Subtotal}" }]
    adjustments:
      - { reason: Discount, amount: "-{Total Discount Amount?}" }
      - { reason: Sales tax, amount: "{Tax?}" }
    prepaid: "{Amount Paid}"
    notes: "{Description}"
deliveries: [{ destination: keyed }]
$only: { Status: [open, paid] }
$total: "{Total}"
