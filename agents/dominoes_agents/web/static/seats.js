// Each seat's name plate and hand.

import { byId, classes, html } from "./dom.js";
import { nameTag } from "./names.js";
import { heldTile } from "./tiles.js";

const thought = () => html("span", { class: "bubble thinking" }, "thinking…");

function bubble({ result, event, seats }, seat) {
  if (result) {
    const pips = result.pips[seat];
    const kind = classes("bubble", !result.scoring_seats.includes(seat) && "uncounted");
    const words = pips === 1 ? "1 pip" : `${pips} pips`;
    return seats[seat].hand.length > 0 && html("span", { class: kind }, words);
  }
  const word = event?.seat === seat && { draw: "draws", pass: "passes" }[event.kind];
  if (word) return html("span", { class: "bubble" }, word);
  if (seats[seat].bust) return html("span", { class: "bubble" }, "bust");
  const earned = seats[seat].just_earned;
  return earned > 0 && html("span", { class: "bubble gain" }, `+${earned}`);
}

function drawHand({ name, hand }, isOwn) {
  if (isOwn) {
    const buttons = hand.map((tile) => {
      const label = tile.join("-");
      return html("button", { disabled: "", "aria-label": label, value: label }, heldTile(tile));
    });
    const attributes = { id: "own-hand", class: "hand", role: "group", "aria-label": "Your hand" };
    return html("div", attributes, buttons);
  }
  const tiles = hand.includes(null) ? `${hand.length} face down` : hand.map((tile) => tile.join("-"));
  const label = `${name}'s tiles: ${tiles}`;
  return html("div", { class: "hand", role: "img", "aria-label": label }, hand.map(heldTile));
}

/** `ownSeat`, if any, gets buttons for tiles. `notes`, a line or several by seat, go under the names. */
export function drawSeats(frame, ownSeat, notes, thinking) {
  const names = frame.seats.map(({ name }) => name);
  const seats = frame.seats.map((seat, index) => {
    const isPartner = index !== ownSeat && seat.side === frame.seats[ownSeat]?.side;
    const needs = seat.needs > 0 && `needs ${seat.needs}`;
    const about = [needs, notes[index], isPartner && "your partner"].flat().filter(Boolean);
    const isLit = index === frame.turn || seat.side === frame.result?.winner;
    const plate = html(
      "div",
      { class: "plate" },
      html("span", { class: "score" }, nameTag(seat.name, names), html("b", {}, seat.score)),
      about.map((line) => html("small", { title: line }, line)),
      index === thinking ? thought() : bubble(frame, index),
    );
    const kind = classes("seat", seat.place, isLit && "lit");
    const element = html("div", { class: kind }, plate, drawHand(seat, index === ownSeat));
    element.style.setProperty("--tiles", Math.max(seat.hand.length, 1));
    return element;
  });
  byId("seats").replaceChildren(...seats);
}
