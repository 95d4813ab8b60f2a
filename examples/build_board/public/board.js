// Draws two mirrors: the board, and the user's own settings. `demo` puts the client library beside this, in src/.
import { connect } from './src/web.js';
import { currentToken, forgetSession, keepRenewing, signIn } from './session.js';

/** @typedef {{usual_seconds: number, health: string}} Trend */
/** @typedef {{builds: Build[], jobs: string[], trends: Record<string, Trend | undefined>}} Board */

const find = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const filter = /** @type {HTMLInputElement} */ (find('#filter'));
const tell = (/** @type {string} */ text) => (find('#notice').textContent = text);
const report = (/** @type {Error} */ error) => tell(error.message);

/**
 * @param {Build} build
 * @param {Trend | undefined} trend
 */
function rowOf({ name, by, state, seconds, summary }, trend) {
  const row = document.createElement('tr');
  const usual = trend ? `${trend.usual_seconds.toFixed(1)} s` : '';
  for (const text of [name, by, state, `${seconds.toFixed(1)} s`, usual, trend?.health ?? '', summary]) {
    row.insertCell().textContent = text;
  }
  row.cells[2].className = state;
  return row;
}

function startAgain() {
  forgetSession();
  location.reload();
}

const user = await signIn(/** @type {HTMLFormElement} */ (find('form')), tell);
const koine = await connect(location.origin, {
  token: currentToken,
  onConnection: (connected) => tell(connected ? `Signed in as ${user}.` : 'Reconnecting…'),
}).catch((error) => {
  error.name === 'NotAllowed' ? startAgain() : report(error);
  throw error;
});
keepRenewing(() => koine.call('accounts.renew'));

/** @type {import('./src/index.js').Mirror<Board>} */
const board = await koine.mirror('board');
/** @type {import('./src/index.js').Mirror<{filter: string}>} */
const own = await koine.mirror(['users', user]);

/** @param {string} job */
function buttonFor(job) {
  const button = document.createElement('button');
  button.textContent = `Run ${job}`;
  button.onclick = () => koine.call('runner.start', job).catch(report);
  return button;
}

/** @type {string[] | undefined} A snapshot shares its unchanged parts with the one before. */
let drawnJobs;

function draw() {
  if (board.error || own.error) return startAgain();
  const { builds, jobs, trends } = board.getSnapshot();
  const wanted = own.getSnapshot().filter;
  if (document.activeElement !== filter) filter.value = wanted;
  if (jobs !== drawnJobs) find('#jobs').replaceChildren(...(drawnJobs = jobs).map(buttonFor));
  const shown = builds.filter((build) => build.name.includes(wanted));
  find('tbody').replaceChildren(...shown.map((build) => rowOf(build, trends[build.name])));
}

board.subscribe(draw);
own.subscribe(draw);
filter.oninput = () => koine.set(['users', user, 'filter'], filter.value).catch(report);
// The daemon closes the connection, so there may be no answer.
find('#sign-out').onclick = () => koine.call('accounts.sign_out').then(startAgain, startAgain);
find('main').hidden = false;
