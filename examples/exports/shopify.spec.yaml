# Shopify's export of orders. It gives tax as an amount, so the invoice lists it as a charge.
# If your prices include tax, replace that charge with pricesIncludeTax and a taxRate.
subject: acme
key: "shopify-{Name}"
document:
  template: invoice
  data:
    number: "{Name}"
    date: "{Created at}"
    currency: "{Currency}"
    seller: { name: Example Pottery }
    customer:
      name: "{Billing Name}"
      address: ["{Billing Street}", "{Billing City}", "{Billing Zip}"]
      country: "{Billing Country}"
      email: "{Email}"
    items:
      $rows:
        description: "{Lineitem name}"
        quantity: "{Lineitem quantity}"
        unitPrice: "{Lineitem price}"
    adjustments:
      - { reason: Discount, amount: "-{Discount Amount?}" }
      - { reason: Shipping, amount: "{Shipping?}" }
      - { reason: Sales tax, amount: "{Taxes?}" }
    paymentMeans: paid
deliveries: [{ destination: keyed }]
$only: { Financial Status: [paid] }
$total: "{Total}"
