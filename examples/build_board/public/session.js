// Who is signed in, for as long as the tab is open.

const renewalMs = 15 * 60_000;

/** @returns {string} */
export const currentToken = () => sessionStorage.token;
export const forgetSession = () => sessionStorage.clear();

/**
 * Shows the form until someone has signed in, and gives their name.
 * @param {HTMLFormElement} form
 * @param {(text: string) => void} tell
 * @returns {Promise<string>}
 */
export async function signIn(form, tell) {
  while (!sessionStorage.token) {
    form.hidden = false;
    await new Promise((submitted) => (form.onsubmit = (event) => submitted(event.preventDefault())));
    const fields = Object.fromEntries(new FormData(form));
    const answer = await fetch('/sign-in', { method: 'POST', body: JSON.stringify(fields) }).catch(() => undefined);
    if (answer?.ok) Object.assign(sessionStorage, { user: fields.user, token: (await answer.json()).token });
    else tell((await answer?.text()) ?? 'The board does not answer.');
  }
  form.hidden = true;
  return sessionStorage.user;
}

/**
 * Keeps the next token ready, which the client asks for when its own has expired.
 * @param {() => Promise<{token: string}>} renew
 */
export function keepRenewing(renew) {
  setInterval(() => renew().then(({ token }) => (sessionStorage.token = token), console.warn), renewalMs);
}
