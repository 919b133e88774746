// Fills quote.docx, which you can edit in Word. It needs: npm install docxtemplater pizzip
const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const Docxtemplater = require('docxtemplater');
const PizZip = require('pizzip');

module.exports = async ({ data, totals }) => {
  const word = new Docxtemplater(new PizZip(readFileSync(join(__dirname, 'quote.docx'))), {
    paragraphLoop: true,
    linebreaks: true,
    // A misspelt tag would otherwise be printed as "undefined".
    nullGetter({ value }) {
      throw new Error(`quote.docx asks for {${value}}, which the data lacks`);
    },
  });
  const items = data.items.map((item, index) => ({ ...item, amount: totals.lines[index].amount }));
  word.render({ ...data, items, tax: totals.tax, total: totals.total });
  return { bytes: word.toBuffer(), extension: 'docx' };
};
