// The page's models, on random games. Node has no DOM, so they cannot lean on one.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Draft } from "../../uttt_zero/web/game/draft.js";
import { Game } from "../../uttt_zero/web/game/game.js";
import { GameTree, MOST_MOVES } from "../../uttt_zero/web/game/game-tree.js";
import { partsOf, queryOf, readLink } from "../../uttt_zero/web/game/link.js";
import { digitsOf, InputError } from "../../uttt_zero/web/game/notation.js";
import { readPasted } from "../../uttt_zero/web/game/pasted.js";
import { Review } from "../../uttt_zero/web/game/review.js";
import { loadRules, State } from "../../uttt_zero/web/game/rules.js";
import { Study } from "../../uttt_zero/web/game/study.js";
import { positionText, treeText } from "../../uttt_zero/web/game/variations.js";

await loadRules(readFileSync(process.argv[2]));

let seed = 1;
function below(count) {
  seed = (seed * 48271) % 2147483647;
  return seed % count;
}
const pick = (items) => items[below(items.length)];
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

function randomGame(start) {
  let game = new Game(start);
  while (game.state.legalMoves().length) game = game.play(pick(game.state.legalMoves()));
  return game;
}

/** As the editor may give it: mostly one that no game reaches. */
function composed(rules) {
  let draft = new Draft(rules);
  for (let left = below(70); left > 0; left--) draft = draft.withMark(below(81), 1 + below(2));
  draft = draft.withSide(below(2));
  return draft.withForced(pick(draft.choices)).verdict.state ?? composed(rules);
}

function withTrial(study) {
  const there = study.at(pick(study.tree.lines())).step(-below(8));
  const legal = there.state.legalMoves();
  return legal.length ? there.play(pick(legal)) : there;
}

function randomStudy(rules, index) {
  const midGame = () => pick(randomGame(new State(rules)).states);
  const start = [() => new State(rules), midGame, () => composed(rules)][index % 3]();
  const game = randomGame(start);
  let study = new Study(GameTree.of(game.upTo(below(game.moves.length + 2))));
  for (let left = below(20); left > 0; left--) study = withTrial(study);
  return study;
}

function assertReadBack({ tree }, rules) {
  const remark = { sign: pick(["?!", "?", "??"]), comment: "Mistake, cost 20: e5 was best" };
  const remarks = new Map(times(below(40), () => [below(70), remark]));
  for (const text of [treeText(tree), treeText(tree, remarks)]) {
    const { study, fault } = readPasted(text, rules);
    assert.deepEqual([study.key, fault], [new Study(tree).key, ""], text);
  }
}

for (const rules of ["standard", "codingame"]) {
  const studies = times(90, (index) => randomStudy(rules, index));

  test(`${rules}: a trial move loses no line, and an edit changes only what it names`, () => {
    for (const study of studies.filter(({ path }) => path.length)) {
      const { tree, path } = study;
      const sorted = (one) => one.tree.lines().map(String).sort();
      const tried = withTrial(study).tree;
      for (const line of tree.lines()) assert.equal(tried.with(line), tried);
      if (tree.loaded.length) assert.deepEqual(tried.main.moves, tree.main.moves);
      assert.deepEqual(sorted(study.promoted()), sorted(study));
      assert.deepEqual(study.promoted().tree.main.moves, study.line.moves);
      const pruned = study.pruned().tree;
      for (const line of tree.lines()) {
        assert.equal(pruned.with(line) !== pruned, `${line},`.startsWith(`${path},`));
      }
    }
  });

  test(`${rules}: whatever is printed or stored is read back`, () => {
    for (const study of studies) {
      assertReadBack(study, rules);
      const stored = JSON.parse(JSON.stringify(study.content));
      assert.equal(Study.revive(stored, rules).key, study.key);
      const ends = ({ state, line }) => [state, line.state].map(digitsOf);
      const linked = readPasted(`https://example.org/${queryOf(study)}#analysis`, rules);
      assert.deepEqual([ends(linked.study), linked.fault], [ends(study), ""]);
      const position = readPasted(positionText(study.state), rules).study;
      assert.equal(digitsOf(position.state), digitsOf(study.state));
    }
  });

  test(`${rules}: the editor has the turn of any real game, or asks for it`, () => {
    let asked = 0;
    for (const { moves, states } of times(4, () => randomGame(new State(rules)))) {
      let draft = new Draft(rules);
      for (const [index, move] of moves.entries()) {
        const truth = states[index + 1];
        draft = draft.withMark(move, 1 + (index % 2));
        assert.equal(draft.verdict.fault, "");
        if (truth.isOver()) {
          assert.ok(draft.verdict.state);
          break;
        }
        assert.ok(draft.fitting.includes(truth.forced));
        assert.equal(draft.verdict.state === null, draft.fitting.length > 1);
        asked += draft.forced === null;
        const { state } = (draft.forced === null ? draft.withForced(truth.forced) : draft).verdict;
        assert.equal(digitsOf(state), digitsOf(truth));
      }
    }
    assert.ok(asked > 10);
  });

  test(`${rules}: deletions are undone in turn, also after a reload and other moves`, () => {
    for (const study of studies.filter(({ path }) => path.length > 1)) {
      const stored = JSON.stringify(study.pruned().pruned().content);
      const later = withTrial(Study.revive(JSON.parse(stored), rules));
      const { tree, path, deletions } = later.restored().restored();
      assert.deepEqual([path, deletions], [study.path, []]);
      for (const { tree: part } of [study, later]) {
        for (const line of part.lines()) assert.equal(tree.with(line), tree);
      }
      assert.deepEqual(study.pruned().restored().content, study.content);
    }
  });

  test(`${rules}: a link finds its place in its own study, and in no other`, () => {
    studies.forEach((study, index) => {
      const linked = readLink(queryOf(study), rules).study;
      const found = study.at([]).atLink(linked);
      assert.equal(digitsOf(found.state), digitsOf(study.state));
      const other = studies.at(index - 3);
      if (linked.line.moves.length > 2) assert.equal(other.atLink(linked), undefined);
    });
  });
}

test("the largest tree is read back, and one more move is refused", () => {
  const game = randomGame(new State());
  let tree = GameTree.of(game);
  while (tree.size < MOST_MOVES) {
    let line = game.upTo(below(20));
    for (let left = Math.min(4, MOST_MOVES - tree.size); left > 0; left--) {
      line = line.play(pick(line.state.legalMoves()));
    }
    tree = tree.with(line.moves);
  }
  const study = new Study(tree);
  assertReadBack(study, "standard");
  assert.throws(() => tree.with(randomGame(new State()).moves), InputError);
});

test("a link cut anywhere is noticed, and gives its whole moves and no others", () => {
  const game = randomGame(new State());
  for (const [start, shown] of [
    [0, 20],
    [0, game.moves.length],
    [10, 5],
  ]) {
    const moves = game.moves.slice(start);
    const tree = new GameTree(game.states[start]).with(moves);
    const query = queryOf(new Study(tree, moves.slice(0, shown)));
    assert.equal(readLink(query, "standard").fault, "");
    for (let length = 2; length < query.length; length++) {
      const cut = query.slice(0, length);
      const { study, fault } = readLink(cut, "standard");
      assert.ok(fault && partsOf(cut).length, cut);
      const [read, first] = [study.line.moves, start ? shown : 0];
      assert.deepEqual(read, moves.slice(first, first + read.length), cut);
      assert.ok(read.length >= (cut.match(/[xo]\d/g) ?? []).length - 1, cut);
    }
  }
});

test("undoing the deletion of a variation leaves a later main line as it is", () => {
  const { study } = readPasted("1. e5 2. d6 (2. f6) (2. e6) 3. a7", "standard");
  const later = study.at([40, 37]).pruned().at([40, 38]).promoted().restored();
  assert.equal(treeText(later.tree), "1. e5 2. f6 (2. d6 3. a7) (2. e6)");
});

test("a link without a check opens as it did", () => {
  const { study, fault } = readLink("?actions=x40&then=o36x6", "standard");
  assert.deepEqual([study.path, study.line.moves, fault], [[40], [40, 36, 6], ""]);
});

test("a position is judged once, so a deeper look moves no mark", () => {
  const review = new Review([{ name: "blunder", cost: 0.3 }]);
  const game = new Game(new State()).play(0);
  const judge = (state, x, best) =>
    review.note(state, { chances: [x, 0, 1 - x], lines: [{ moves: [best] }] });
  judge(game.states[0], 0.75, 40);
  assert.deepEqual(review.slips(game), []);
  for (const [before, after] of [
    [0.75, 0.25],
    [0.5, 0.5],
  ]) {
    judge(game.states[0], before, 0);
    judge(game.states[1], after, 1);
    const slip = { mark: "blunder", cost: 0.5, move: 0, best: 40, number: 1, side: 0 };
    assert.deepEqual(review.slips(game), [slip]);
  }
});
