// The token is kept for this tab only, and goes in a header, so that no other site can have it sent.
export const keepToken = (token) => sessionStorage.setItem("token", token);

async function send(path, body, signal) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: body && JSON.stringify(body),
    signal,
  }).catch(() => {
    throw new Error("The server cannot be reached. Check that it is running.");
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("locked"));
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error?.message ?? `The server failed (${response.status}).`), { status: response.status });
}

export const call = async (path, body) => (await send(path, body)).json();

/** The answer. Until it comes, `onProgress` hears of each stage. */
export async function ask(body, signal, onProgress) {
  const reader = (await send("ask/events", body, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  while (true) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw new Error("The server broke off before the answer was whole.");
    const events = (unfinished + value).split("\n\n");
    unfinished = events.pop();
    for (const event of events.map((text) => JSON.parse(text.slice("data: ".length)))) {
      if (event.error) throw new Error(event.error.message);
      if (event.answer) return event.answer;
      onProgress(event);
    }
  }
}
