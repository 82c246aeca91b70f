// An exported agent in JavaScript: it builds the observation from a position, and runs the model.
//   npm install onnxruntime-web
//   dominoes-rl export generalist --table draw-2 --onnx generalist.onnx
//   dominoes-rl arena "program=node examples/onnx_bot.js generalist.onnx" counter --table draw-2
// docs/reference/observation.md describes each part. A model that reads the history needs one more.
const fs = require("node:fs");
const readline = require("node:readline");
process.env.ORT_DISABLE_TELEMETRY ??= "1"; // native builds of ONNX Runtime read this as they load
const ort = require("onnxruntime-web");

const range = (length) => [...Array(length).keys()];
const zeros = (length) => Array(length).fill(0);
// "6-3" lays its 6 and leaves its 3 open; "6-3@6-6" does so on a double.
const readMove = (text) => [Number(text[0]), Number(text[2]), text.includes("@")];

function tileId(text) {
  const [low, high] = readMove(text).slice(0, 2).sort();
  return (high * (high + 1)) / 2 + low;
}

// Go through the round's events for the layout, and for what each seat has shown of its hand.
function replay({ rules, events, forced_opening: forced }) {
  const suits = range(rules.max_pip + 1);
  const bySuit = () => zeros(suits.length);
  const seats = range(rules.players).map(() => ({
    laid: [], voids: bySuit(), caps: bySuit(), leftOpen: bySuit(),
  }));
  const [ends, doubleEnds, spinner, absentDoubles] = range(4).map(bySuit);
  events.forEach(([seat, kind, move], index) => {
    const { laid, voids, caps, leftOpen } = seats[seat];
    const opened = ends.some(Boolean);
    if (kind === "pass") {
      for (const suit of suits) if (ends[suit]) [voids[suit], caps[suit]] = [1, 0];
    } else if (kind === "draw" && opened) {
      // A drawn tile may have any suit, so what was a void is now at most one tile.
      for (const suit of suits) {
        caps[suit] = voids[suit] || ends[suit] ? 1 : caps[suit] && caps[suit] + 1;
        voids[suit] = 0;
      }
    } else if (kind === "play") {
      const [touching, left, onDouble] = readMove(move);
      const isDouble = touching === left;
      const justDrawn = events[index - 1]?.[1] === "draw";
      for (const suit of justDrawn ? suits : new Set([touching, left])) {
        if (caps[suit] && --caps[suit] === 0) voids[suit] = 1;
      }
      if (!opened) leftOpen[touching] += 1;
      if (!opened && forced) absentDoubles.fill(1, isDouble ? touching + 1 : 0);
      const spins = isDouble && rules.spinner && !spinner.includes(1);
      if (spins) spinner[left] = 1;
      ends[touching] += opened ? -1 : 1;
      ends[left] += spins ? 3 : 1;
      if (onDouble) doubleEnds[touching] -= 1;
      if (isDouble) doubleEnds[left] = (spins ? 3 : 1) + (opened ? 0 : 1);
      leftOpen[left] += 1;
      laid.push(move);
    }
  });
  return { seats, ends, doubleEnds, spinner, absentDoubles };
}

function observe(position) {
  const { rules, seat, scores } = position;
  const { seats, ends, doubleEnds, spinner, absentDoubles } = replay(position);
  const tiles = range(((rules.max_pip + 1) * (rules.max_pip + 2)) / 2);
  const tileSet = (texts) => tiles.map((id) => texts.map(tileId).includes(id));
  // Seats and sides go in turn order, from our own.
  const fromOwn = (list) => list.map((_, steps) => list[(seat + steps) % list.length]);
  const counting = doubleEnds.map((open, suit) => open > 2 * spinner[suit]);
  return [
    tileSet(position.hand),
    fromOwn(seats).map(({ laid }) => tileSet(laid)),
    ends,
    spinner,
    absentDoubles,
    ["voids", "caps", "leftOpen"].map((part) => fromOwn(seats).map((one) => one[part])),
    fromOwn(position.hand_sizes),
    fromOwn(range(rules.players)).map((one) => one === position.leader),
    range(rules.players).map((steps) => steps === 0),
    fromOwn(scores).map((score) => Math.floor((100 * score) / rules.target)),
    fromOwn(scores).map((score) => Math.min(rules.target - score, 127)),
    position.boneyard_size,
    rules.count_ends ? [doubleEnds, counting, position.count] : [],
  ].flat(Infinity);
}

// The text and message fields of a protocol buffer, as [field number, bytes].
function* fieldsOf(bytes) {
  let at = 0;
  function readNumber() {
    const low = bytes[at++];
    return low >= 128 ? low - 128 + 128 * readNumber() : low;
  }
  while (at < bytes.length) {
    const [tag, value] = [readNumber(), readNumber()];
    const valueIsLength = tag % 8 === 2;
    if (valueIsLength) yield [tag >> 3, bytes.subarray(at, (at += value))];
  }
}

// ONNX Runtime's JavaScript interface does not give a model's metadata, so this reads the file.
function rulesOf(model) {
  const METADATA_FIELD = 14;
  for (const [number, entry] of fieldsOf(model)) {
    if (number !== METADATA_FIELD) continue;
    const [[, key], [, value]] = fieldsOf(entry);
    if (`${key}` === "rules") return JSON.parse(value);
  }
  throw new Error("the model does not name its rules: make it with dominoes-rl export");
}

// A model is for one set of rules. Only max_rounds, which cuts a match short, may differ.
function refusal(modelRules, rules) {
  const differences = Object.keys({ ...modelRules, ...rules })
    .filter((rule) => rule !== "max_rounds" && modelRules[rule] !== rules[rule])
    .map((rule) => `${rule}=${modelRules[rule] ?? "off"}, not ${rules[rule] ?? "off"}`);
  if (differences.length === 0) return null;
  return { error: `the model is for other rules (${differences.join("; ")}): export one for these` };
}

async function choose(session, position) {
  const suits = position.rules.max_pip + 1;
  const actions = position.legal_moves.map(readMove).map(
    ([touching, left, onDouble]) => (onDouble * suits + touching) * suits + left,
  );
  const everyAction = range(suits * suits * (position.rules.count_ends ? 2 : 1));
  const batchOfOne = (row) => new ort.Tensor("int8", Int8Array.from(row), [1, row.length]);
  const { scores } = await session.run({
    observation: batchOfOne(observe(position)),
    action_mask: batchOfOne(everyAction.map((action) => actions.includes(action))),
  });
  return position.legal_moves[actions.indexOf(scores.data.indexOf(Math.max(...scores.data)))];
}

async function main() {
  ort.env.wasm.numThreads = 1;
  const model = fs.readFileSync(process.argv[2]);
  const [session, modelRules] = [await ort.InferenceSession.create(model), rulesOf(model)];
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const position = JSON.parse(line);
    const answer = refusal(modelRules, position.rules) ?? { move: await choose(session, position) };
    console.log(JSON.stringify(answer));
  }
}

if (require.main === module) main();
module.exports = { observe };
