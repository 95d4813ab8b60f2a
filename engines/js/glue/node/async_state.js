'use strict';
// The parts of Node's async bookkeeping that Koine shares.

const native = require('../base/native');
const { binding } = require('./internals');
const { forgetCutLoads } = require('./packages');

const asyncWrap = binding('async_wrap');

/** An AsyncLocalStorage copies the current context as it would a Map, so an Activity reads as one that holds itself. */
exports.carryActivities = () => {
  Object.assign(native.Activity.prototype, {
    has: () => false,
    get() {},
    disable() {},
    *[Symbol.iterator]() {
      yield [this, true];
    },
  });
};

/** For job_queue.cpp: one-item views of the arrays that Node's own C++ reads. */
exports.sharedFields = () => {
  const { tickInfo } = binding('task_queue');
  const { async_hook_fields: hookFields, async_id_fields: idFields, constants } = asyncWrap;
  return {
    tickScheduled: tickInfo.subarray(0),
    rejectionPending: tickInfo.subarray(1),
    asyncDepth: hookFields.subarray(constants.kStackLength),
    asyncChecks: hookFields.subarray(constants.kCheck),
    executionId: idFields.subarray(constants.kExecutionAsyncId),
    triggerId: idFields.subarray(constants.kTriggerAsyncId),
  };
};

/** Undoes what the `finally` blocks of a terminated script would have. */
exports.repair = () => {
  const { async_hook_fields: hookFields, async_id_fields: idFields, constants } = asyncWrap;
  idFields[constants.kDefaultTriggerAsyncId] = -1;
  asyncWrap.execution_async_resources.length = hookFields[constants.kStackLength];
  forgetCutLoads();
  // Node may have been part way through its ticks.
  process.nextTick(() => {});
  binding('task_queue').tickInfo[0] = 1;
};
