// Sends fields, and returns the server's outcome with its status. It never throws.
export async function send(url, fields, signal) {
  try {
    const body = new URLSearchParams({ account: document.body.dataset.account });
    for (const [name, value] of fields) body.append(name, value instanceof File ? await value.text() : value);
    const response = await fetch(url, { method: "POST", body, signal, headers: { Accept: "application/json" } });
    return { ...(await response.json()), status: response.status };
  } catch {
    return { problem: "qsched did not answer. What you typed is still here, so try again." };
  }
}

// fragment reads HTML that the server has escaped.
export const fragment = (html) => document.createRange().createContextualFragment(html);
