# QuickBooks Online's report "Sales by Customer Detail" on the accrual basis, with the column Customer added.
# The report has no tax, payments or invoice totals. If you charge tax, add a taxRate.
$file: { locale: en-US }
subject: acme
key: "quickbooks-{Num}"
document:
  template: invoice
  data:
    number: "{Num}"
    date: "{Transaction date}"
    currency: USD
    seller: { name: Example Studio LLC }
    customer: { name: "{Customer}" }
    items:
      $rows:
        description: "{Product/Service full name} {Description?}"
        quantity: "{Quantity}"
        unitPrice: "{Sales price}"
        roundedAmount: "{Amount}"
deliveries: [{ destination: keyed }]
$only: { Transaction type: [Invoice] }
