'use strict';

const native = require('../native');
const { sweepResources } = require('./resources');
const { sweepTimers } = require('./timers');

/** Ends what stopped Activities and closed workspaces have left running. */
exports.sweep = () => {
  const left = [sweepTimers(), sweepResources()];
  native.setNeedsSweeps(left.includes(true));
};
