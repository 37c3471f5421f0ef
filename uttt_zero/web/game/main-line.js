// Leave a game's numbered (variations) out, however they are nested or wrapped over lines.

const BRACKET = /\((\s*\d+\.+(?:\s|[a-z]|$))?|\)/g;
const GAME_IN_BRACKETS = /^\s*\(\s*1\.(?!\.)/;

export class MainLine {
  /** The line on which an unclosed variation began, or 0. */
  openSince = 0;
  #depth = 0;
  #bracketsHoldGames = false;
  /** The last line, if it ended in "(". The next line shows whether a variation began there. */
  #unsettled = "";

  /** @param {string} line @param {number} number */
  of(line, number) {
    if (!line.trim()) return line;
    const kept = this.#cut(this.#unsettled + line, number).slice(this.#unsettled.length);
    this.#unsettled = !this.#depth && kept.trimEnd().endsWith("(") ? kept.trimEnd() : "";
    return kept;
  }

  /** @param {string} line @param {number} number */
  #cut(line, number) {
    this.#bracketsHoldGames ||= !this.#depth && GAME_IN_BRACKETS.test(line);
    let [kept, start] = ["", 0];
    for (const { 0: bracket, 1: moveNumber, index } of line.matchAll(BRACKET)) {
      if (this.#depth) {
        this.#depth += bracket === ")" ? -1 : 1;
        start = index + bracket.length;
      } else if (moveNumber && (line.slice(0, index).trim() || !this.#bracketsHoldGames)) {
        kept += `${line.slice(start, index)} `;
        [this.#depth, this.openSince] = [1, number];
      }
    }
    if (this.#depth) return kept;
    this.openSince = 0;
    return kept + line.slice(start);
  }
}
