/** Every row is checked before the first is sent, so all are held in memory: about 1 GB at this limit. */
export const MAX_ROWS = 250_000;
/** Empty ones too. A spreadsheet that was formatted to its end writes half as many. */
export const MAX_LINES = 2 ** 21;
/** Room for that many rows of an invoice run. */
export const MAX_FILE_MB = 100;
/** XFD, the last column of any spreadsheet. */
export const MAX_COLUMNS = 16_384;
/** As much as a whole command may hold, and thirty times what Excel keeps in a cell. */
export const MAX_CELL_CHARACTERS = 2 ** 20;
/** Room for the longest cell in any script, since a CSV's parser counts the cell that it is in by its bytes. */
export const MAX_ROW_CHARACTERS = 4 * MAX_CELL_CHARACTERS;

export const LONG_CELL = `has a cell of more than the limit of ${MAX_CELL_CHARACTERS} characters; shorten it`;
export const LONG_ROW = `holds more than the limit of ${MAX_ROW_CHARACTERS} characters; shorten it`;
