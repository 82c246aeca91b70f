// A dominoes bot in JavaScript. It reads a position from each line, and answers with a line.
//   dominoes-rl arena "program=node examples/bot.js" heavy
const readline = require("node:readline");

// "6-3" lays its 6 and leaves its 3 open; "6-3@6-6" does so on a double.
const halves = (text) => [Number(text[0]), Number(text[2])];

function worth(move, hand) {
  const [touching, leftOpen] = halves(move);
  const followUps = hand.filter((tile) => halves(tile).includes(leftOpen)).length;
  return touching + leftOpen + 2 * followUps + (touching === leftOpen ? 4 : 0);
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const { legal_moves: moves, hand } = JSON.parse(line);
  const move = moves.reduce((best, next) => (worth(next, hand) > worth(best, hand) ? next : best));
  console.log(JSON.stringify({ move }));
});
