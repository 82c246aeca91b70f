// Talks to the server. A refusal becomes an Error with the server's words and a `status`.

async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("the server does not answer; check that dominoes-rl is still running");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: "the server failed" }));
  throw Object.assign(new Error(error), { status: response.status });
}

export async function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== "");
  return (await request(`${path}?${new URLSearchParams(given)}`)).json();
}

export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** Tried first, since a browser keeps quiet about a link whose download fails. */
export async function download(path) {
  await request(path);
  Object.assign(document.createElement("a"), { href: `api/${path}`, download: "" }).click();
}
