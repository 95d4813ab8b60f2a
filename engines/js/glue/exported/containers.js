'use strict';
// Arrays, Maps and records as the lists and maps of other languages.

const { inspect, types } = require('node:util');
const { missing } = require('../base/native');
const { Kind, Trait } = require('../base/traits');
const { memberNames, ObjectAdapter } = require('./object');
const { matchMembers } = require('./plain');
const { isPlaceholder } = require('./property_hooks');

/** @typedef {import('../base/types').Access} Access */

const digits = /^(0|[1-9]\d*)$/;
/** As arguments to Array's own splice, many items would overflow the stack. */
const mostArguments = 1000;

/** A list or map, whose members are only what a subclass adds. */
class ContainerAdapter extends ObjectAdapter {
  #kind;
  #prototype;

  /**
   * @param {number} kind
   * @param {object} prototype That of the plain form.
   */
  constructor(kind, prototype) {
    super();
    this.#kind = kind;
    this.#prototype = prototype;
  }

  /** @param {object} value */
  traits(value) {
    const isPlain = Object.getPrototypeOf(value) === this.#prototype && !types.isProxy(value);
    return this.#kind | Trait.iterable | (isPlain ? Trait.plain : 0);
  }

  /** @type {(value: any, key: unknown, access: Access) => boolean} */
  hasMember(value, key, access) {
    if (access === 'item' || typeof key !== 'string' || key === 'constructor' || digits.test(key)) return false;
    if (key === 'length' && Array.isArray(value)) return access === 'either';
    for (let level = value; level && level !== this.#prototype; level = Object.getPrototypeOf(level)) {
      if (Object.hasOwn(level, key)) return true;
    }
    return false;
  }

  /** @type {(value: any, key: unknown) => boolean} */
  isMethod(value, key) {
    return this.hasMember(value, key, 'member');
  }

  /** @param {object} value */
  members(value) {
    return memberNames(value, new Set([this.#prototype])).filter((name) => !/^(_|length$)/.test(name));
  }

  hook() {
    return 'it is built in';
  }
}

class ListAdapter extends ContainerAdapter {
  /** @type {(list: any, key: unknown, access: Access) => boolean} A match's are also found by subscript. */
  hasMember(list, key, access) {
    return super.hasMember(list, key, access === 'item' && matchMembers(list) ? 'member' : access);
  }

  /** @type {(list: unknown[], key: unknown, access: Access) => number} Negative where it is no index. */
  #index(list, key, access) {
    if (access === 'member') return -1;
    if (typeof key === 'string') return access === 'either' && digits.test(key) ? Number(key) : -1;
    if (typeof key !== 'number' || !Number.isInteger(key)) return -1;
    return key < 0 && access === 'item' ? key + list.length : key;
  }

  /** @type {(list: any, key: any, access: Access) => unknown} */
  get(list, key, access) {
    const index = this.#index(list, key, access);
    if (index >= 0) return index < list.length ? list[index] : missing;
    return this.hasMember(list, key, access) ? list[key] : missing;
  }

  /** @type {(list: any, key: any, access: Access, item: unknown) => unknown} */
  set(list, key, access, item) {
    const index = this.#index(list, key, access);
    if (index >= 0 && index <= list.length) list[index] = item;
    else if (this.hasMember(list, key, access)) list[key] = item;
    else return missing;
  }

  /** @type {(list: unknown[], key: unknown, access: Access) => boolean} */
  has(list, key, access) {
    const index = this.#index(list, key, access);
    return index >= 0 ? index < list.length : this.hasMember(list, key, access);
  }

  /** @type {(list: unknown[], key: unknown, access: Access) => boolean} */
  remove(list, key, access) {
    const index = this.#index(list, key, access);
    return index >= 0 && this.splice(list, index, 1, []).length === 1;
  }

  /** @param {unknown[]} list */
  keys(list) {
    return Array.from({ length: list.length }, (_, index) => index);
  }

  /** @param {unknown[]} list */
  size(list) {
    return list.length;
  }

  /** @param {unknown[]} list */
  contents(list) {
    return types.isProxy(list) ? Array.from(list) : list;
  }

  /** @type {(list: unknown[], first: number, length: number) => unknown[]} */
  portion(list, first, length) {
    return Array.from({ length }, (_, index) => list[first + index]);
  }

  /** @type {(list: unknown[], start: number, count: number, items: unknown[]) => unknown[]} */
  splice(list, start, count, items) {
    const { length } = list;
    const from = start < 0 ? Math.max(length + start, 0) : Math.min(start, length);
    const to = Math.min(from + Math.max(count, 0), length);
    if (items.length <= mostArguments && Object.getPrototypeOf(list) === Array.prototype) {
      return Array.prototype.splice.call(list, from, to - from, ...items);
    }
    const removed = this.portion(list, from, to - from);
    const growth = items.length - removed.length;
    if (growth > 0) list.length += growth;
    if (growth !== 0) Array.prototype.copyWithin.call(list, to + growth, to, length);
    items.forEach((item, index) => (list[from + index] = item));
    if (growth < 0) list.length += growth;
    return removed;
  }
}

class MapAdapter extends ContainerAdapter {
  /** @type {(map: Map<unknown, unknown>, key: unknown, access: Access) => unknown} The key as the map has it. */
  #find(map, key, access) {
    if (access === 'member') return missing;
    if (map.has(key)) return key;
    const isNumeral = access === 'either' && typeof key === 'string' && digits.test(key);
    return isNumeral && map.has(Number(key)) ? Number(key) : missing;
  }

  /** @type {(map: any, key: any, access: Access) => unknown} */
  get(map, key, access) {
    const found = this.#find(map, key, access);
    if (found !== missing) return map.get(found);
    return this.hasMember(map, key, access) ? map[key] : missing;
  }

  /** @type {(map: any, key: any, access: Access, item: unknown) => undefined} */
  set(map, key, access, item) {
    const found = this.#find(map, key, access);
    if (found === missing && this.hasMember(map, key, access)) map[key] = item;
    else map.set(found === missing ? key : found, item);
  }

  /** @type {(map: Map<unknown, unknown>, key: unknown, access: Access) => boolean} */
  has(map, key, access) {
    return this.#find(map, key, access) !== missing || this.hasMember(map, key, access);
  }

  /** @type {(map: Map<unknown, unknown>, key: unknown, access: Access) => boolean} */
  remove(map, key, access) {
    return map.delete(this.#find(map, key, access));
  }

  /** @param {Map<unknown, unknown>} map */
  keys(map) {
    return [...map.keys()];
  }

  /** @param {Map<unknown, unknown>} map */
  size(map) {
    return map.size;
  }

  /** @param {Map<unknown, unknown>} map */
  contents(map) {
    return [...map].flat();
  }

  /** @type {(map: Map<unknown, unknown>, first: number, length: number) => unknown[]} */
  portion(map, first, length) {
    return Iterator.from(map).drop(first).take(length).toArray().flat();
  }
}

class RecordAdapter extends ObjectAdapter {
  traits() {
    return Kind.map | Trait.plain | Trait.iterable;
  }

  /** @type {(record: any, key: any, access: Access) => unknown} */
  get(record, key, access) {
    return this.has(record, key, access) ? record[key] : missing;
  }

  /** @type {(record: object, key: unknown, access: Access, item: unknown) => unknown} */
  set(record, key, access, item) {
    if (typeof key !== 'string' && access !== 'either') {
      throw new TypeError(
        `the keys of a JavaScript object are strings, and ${inspect(key)} would become one: use a Map`,
      );
    }
    return super.set(record, key, access, item);
  }

  /** @type {(record: object, key: unknown, access: Access) => boolean} */
  has(record, key, access) {
    const isKey = typeof key === 'string' ? access !== 'member' : typeof key === 'number' && access === 'either';
    return isKey && Object.hasOwn(record, String(key)) && !isPlaceholder(record, String(key));
  }

  /** @type {(record: object, key: unknown, access: Access) => boolean} */
  remove(record, key, access) {
    return this.has(record, key, access) && super.remove(record, key, access);
  }

  /** @param {object} record */
  keys(record) {
    return Object.keys(record);
  }

  members() {
    return [];
  }

  /** @param {object} record */
  size(record) {
    return Object.keys(record).length;
  }

  /** @type {(record: any, first: number, length: number) => unknown[]} */
  portion(record, first, length) {
    const keys = Object.keys(record).slice(first, first + length);
    return keys.flatMap((key) => [key, record[key]]);
  }

  /** @param {object} record */
  iterate(record) {
    return Object.keys(record).values();
  }
}

exports.listAdapter = new ListAdapter(Kind.list, Array.prototype);
exports.mapAdapter = new MapAdapter(Kind.map, Map.prototype);
exports.recordAdapter = new RecordAdapter();
