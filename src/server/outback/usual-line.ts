const WORD = '"([!#-[\\]-~]+)"';
const NUMBER = '"(0|[1-9]\\d{0,14})"';

/**
 * Matches a CDXJ line as we write it, if it has the seven standard fields and no blank or escape in them. Most lines
 * do, and can be stored and served without JSON parsing. The groups are the key, the timestamp and the fields.
 */
export const USUAL_LINE = new RegExp(
  `^([!-~]+) (\\d{14}) \\{"url": ${WORD}, "mime": ${WORD}, "status": ${NUMBER}, "digest": ${WORD}, ` +
    `"length": ${NUMBER}, "offset": ${NUMBER}, "filename": ${WORD}\\}$`,
);
