'use strict';
// A job in an isolated workspace waits for its work, but not for what would never end: intervals and listening sockets.

const channels = require('node:diagnostics_channel');
const native = require('../base/native');
const { activeTimers } = require('./timers');

/** A test may well be waiting for one of those, and has a timeout of its own. */
let runningTests = 0;

exports.countRunningTests = () => {
  channels.subscribe('tracing:node.test:start', (/** @type {any} */ { name }) => void (name === '<root>' || runningTests++));
  channels.subscribe('tracing:node.test:end', (/** @type {any} */ { name }) => void (name === '<root>' || runningTests--));
};

/** @param {any} owner */
const listens = (owner) => owner.listening === true || owner.type === 'udp4' || owner.type === 'udp6';

exports.hasFiniteWork = () => {
  if (runningTests > 0) return true;
  const endless = [];
  for (const timer of activeTimers()) {
    if (!timer.hasRef()) continue;
    if (!timer._repeat) return true;
    endless.push(timer);
  }
  endless.push(...Reflect.get(process, '_getActiveHandles')().filter(listens));
  for (const resource of endless) resource.unref();
  const isAlive = native.isLoopAlive();
  for (const resource of endless) resource.ref();
  return isAlive;
};
