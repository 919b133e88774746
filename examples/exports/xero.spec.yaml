# Xero's export of sales invoices. List your own tax rates under $values.
$file: { locale: en-GB }
subject: acme
key: "xero-{InvoiceNumber}"
document:
  template: invoice
  data:
    number: "{InvoiceNumber}"
    reference: "{Reference}"
    date: "{InvoiceDate}"
    dueDate: "{DueDate}"
    currency: "{Currency}"
    locale: en-GB
    seller: { name: Example Workshop Ltd }
    customer:
      name: "{ContactName}"
      address: ["{POAddressLine1}", "{POCity}", "{POPostalCode}"]
      country: "{POCountry}"
      email: "{EmailAddress}"
    items:
      $rows:
        description: "{Description}"
        quantity: "{Quantity}"
        unitPrice: "{UnitAmount}"
        discount: "{Discount?}"
        taxRate: "{TaxType}"
    prepaid: "{InvoiceAmountPaid}"
deliveries: [{ destination: keyed }]
$only: { Type: [Sales invoice], Status: [Awaiting Payment, Paid] }
$values: { TaxType: { 20% (VAT on Income): 20, 5% (VAT on Income): 5, Zero Rated Income: 0 } }
$total: "{Total}"
