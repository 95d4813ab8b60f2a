'use strict';
// Rewrites a short script of expressions and plain declarations in one pass over its tokens, as rewrite.js would from
// its tree. Literals become parameters, so that V8 compiles scripts which differ only in those once.

const { constants } = require('./names');
const { fileNames, intrinsics, signature } = require('./rewrite');
const { added, cell, prefix, spell } = require('../base/spelling');

/** @typedef {import('../base/spelling').Use} Use */
/** @typedef {import('./rewrite').Rewritten} Rewritten */

const longestScript = 1000;

/** @type {never[]} */
const none = [];
const noLinkage = { imports: none, exports: none };

const tokens = new RegExp(
  `(${[
    /[a-zA-Z_$][\w$]*|\d[\w$.]*/,
    /"(?:[^"\\\n\r\u2028\u2029]|\\.)*"|'(?:[^'\\\n\r\u2028\u2029]|\\.)*'/,
    /\/\/.*|<!--|\.\.\.|\?\.|=>|\+\+|--|[=!]==?|(?:\*\*|<<|>>>?|&&|\|\||\?\?|[-+*/%&|^<>])=?/,
    /[^ \t\n]/,
  ]
    .map(({ source }) => source)
    .join('|')})`,
);
const literal = /^(?:(?:0|[1-9]\d*)(?:\.\d+)?$|["'].)/;

/** @param {string} list */
const setOf = (list) => new Set(list.split(/\s+/));

const keywordValues = setOf('true false null this');
const prefixes = setOf('! ~ + - void typeof');
const infixes = setOf('+ - * / % ** << >> >>> & | ^ && || ?? < > <= >= == != === !== in instanceof');
const assignments = setOf('= += -= *= /= %= **= <<= >>= >>>= &= |= ^= &&= ||= ??=');
const links = setOf('. ?. [ (');
const noNames = setOf(
  `__proto__ arguments async await break case catch class const continue debugger default delete do else enum eval
  export extends false finally for function if import in instanceof let new null return super switch this throw true try
  typeof using var void while with yield`,
);

/** @param {string} token */
function isWord(token) {
  const first = token.charCodeAt(0);
  return (first >= 0x61 && first <= 0x7a) || (first >= 0x41 && first <= 0x5a) || first === 0x5f || first === 0x24;
}

/** @param {string} token */
const isName = (token) => isWord(token) && !noNames.has(token) && !fileNames.has(token) && !token.startsWith(prefix);

/** Each method that is named after a part of the grammar reads one. V8 judges what is left, such as `-a ** b`. */
class Pass {
  /** Tokens at the odd places, and the space between them at the even ones. Edits are made in place. */
  #pieces;
  #isBound;
  #at = -1;
  #previous = -1;
  /** Empty at the end, and once the script is declined. */
  #token = '';
  #isDeclined = false;
  #openArrows = 0;
  /** @type {string[]} */
  #cells = [];
  /** @type {string[]} */
  #direct = [];
  /** @type {string[]} */
  #declared = [];
  /** @type {string[]} */
  #hoisted = [];
  /** @type {string[]} Those of the arrow functions around the token. */
  #locals = [];
  /** @type {number[]} The places of the literals that V8 would quote, if an expression that is still open failed. */
  #quotable = [];
  /** @type {number[]} The places of those that it never quotes. */
  #unquoted = [];
  /** @type {[at: number, text: string][]} What follows a token, which may yet become a parameter. */
  #suffixes = [];
  /** @type {number[]} The place of each statement's last token. */
  #ends = [];

  /**
   * @param {string} text
   * @param {(name: string) => boolean} isBound
   */
  constructor(text, isBound) {
    this.#pieces = text.split(tokens);
    this.#isBound = isBound;
    this.#advance();
  }

  /** @returns {Rewritten | undefined} */
  script() {
    let [first, last] = [0, 0];
    while (this.#token !== '') {
      if (this.#take(';')) continue;
      first = this.#at;
      if (this.#token === 'const' || this.#token === 'let' || this.#token === 'var') {
        first = 0;
        this.#declaration();
      } else if (this.#token === '{') {
        this.#decline();
      } else {
        this.#sequence();
      }
      if (this.#token !== '' && this.#token !== ';' && !this.#startsLine()) this.#decline();
      last = this.#previous;
      this.#ends.push(last);
    }
    return this.#isDeclined ? undefined : this.#finish(first, last);
  }

  /** @type {(first: number, last: number) => Rewritten} The result's range, if any. */
  #finish(first, last) {
    const pieces = this.#pieces;
    let parameters = prefix;
    for (const name of this.#cells) parameters += `,${cell(name)}`;
    /** @type {(string | number)[]} */
    const literals = [];
    for (const at of this.#unquoted.concat(this.#quotable)) {
      const parameter = `${prefix}Literal${literals.length}`;
      const token = pieces[at];
      literals.push(token[0] === '"' || token[0] === "'" ? token.slice(1, -1) : +token);
      parameters += `,${parameter}`;
      pieces[at] = ` ${parameter} `;
    }
    for (const [at, text] of this.#suffixes) pieces[at] += text;
    if (first !== 0) {
      pieces[first] = `return(${pieces[first]}`;
      pieces[last] += ')';
    }
    for (const at of this.#ends) pieces[at] += ';';
    return {
      code: `${signature}(function(${parameters}){${pieces.join('')}\n})`,
      plan: {
        evaluates: false,
        isModule: false,
        cells: this.#cells,
        literals,
        fileNames: none,
        direct: this.#direct,
        declared: this.#declared,
        hoisted: this.#hoisted,
        borrowed: none,
        linkage: noLinkage,
      },
    };
  }

  #advance() {
    const pieces = this.#pieces;
    this.#previous = this.#at;
    for (;;) {
      this.#at += 2;
      const token = (this.#token = this.#isDeclined || this.#at >= pieces.length ? '' : pieces[this.#at]);
      if (token[0] !== '/' || token[1] !== '/') return;
      // Only a function's text shows a comment, and V8 reads those such as `//# sourceURL`.
      if (this.#openArrows === 0 && token[2] !== '#' && token[2] !== '@') pieces[this.#at] = '';
    }
  }

  #decline() {
    this.#isDeclined = true;
    this.#token = '';
  }

  /** @param {string} token */
  #take(token) {
    if (this.#token !== token) return false;
    this.#advance();
    return true;
  }

  /** @param {string} token */
  #expect(token) {
    if (!this.#take(token)) this.#decline();
  }

  #startsLine() {
    return this.#pieces[this.#at - 1].includes('\n');
  }

  #name() {
    const name = this.#token;
    if (!isName(name)) this.#decline();
    this.#advance();
    return name;
  }

  /** @type {(name: string, use: Use) => string} How the name is spelt. */
  #refer(name, use) {
    if (this.#locals.includes(name)) return name;
    if (this.#cells.includes(name) || this.#declared.includes(name)) return spell[use](name);
    const isGlobal = constants.has(name) || intrinsics.has(name);
    if (isGlobal && use === 'write') this.#decline();
    if (isGlobal && !this.#isBound(name)) {
      this.#direct.push(name);
      return name;
    }
    this.#cells.push(name);
    return spell[use](name);
  }

  #declaration() {
    const kind = this.#token;
    // A `var` is hoisted, so only its assignments are left.
    if (kind === 'var') this.#pieces[this.#at] = '';
    this.#advance();
    do {
      const at = this.#at;
      const name = this.#name();
      if (this.#take('=')) this.#expression();
      else if (kind !== 'let') this.#decline();
      if (this.#declared.includes(name) || this.#direct.includes(name)) this.#decline();
      if (kind === 'var') {
        if (!this.#cells.includes(name)) this.#cells.push(name);
        this.#hoisted.push(name);
        this.#pieces[at] = spell.initialise(name);
      } else {
        // It was used in its dead zone.
        if (this.#cells.includes(name)) this.#decline();
        this.#suffixes.push([this.#previous, `,${cell(name)}=${prefix}.define("${name}","${kind}",${name},false)`]);
      }
      this.#declared.push(name);
    } while (this.#take(','));
  }

  #sequence() {
    do this.#expression();
    while (this.#take(','));
  }

  #expression() {
    const isTarget = this.#operand('read');
    if (isTarget && assignments.has(this.#token)) {
      this.#advance();
      this.#expression();
      return;
    }
    while (infixes.has(this.#token)) {
      this.#advance();
      this.#operand('read');
    }
    if (!this.#take('?')) return;
    this.#expression();
    this.#expect(':');
    this.#expression();
  }

  /** @type {(use: Use) => boolean} `use` is that of a bare name. Gives whether the operand can be assigned. */
  #operand(use) {
    const token = this.#token;
    if (prefixes.has(token)) {
      this.#advance();
      this.#operand(token === 'typeof' ? 'typeof' : 'read');
    } else if (token === '++' || token === '--') {
      this.#advance();
      if (!this.#operand('write')) this.#decline();
    } else {
      const isTarget = this.#chain(use);
      if (!this.#isAtUpdate()) return isTarget;
      if (!isTarget) this.#decline();
      this.#advance();
    }
    return false;
  }

  #isAtUpdate() {
    return (this.#token === '++' || this.#token === '--') && !this.#startsLine();
  }

  /** @type {(use: Use) => boolean} A value with its members and calls. As `operand`. */
  #chain(use) {
    const quotable = this.#quotable.length;
    let isTarget = this.#head(use);
    while (links.has(this.#token)) {
      const isOptional = this.#take('?.');
      isTarget = this.#token !== '(';
      if (this.#take('(')) {
        this.#quotable.length = quotable;
        this.#items(')');
        while (this.#quotable.length > quotable) this.#unquoted.push(Number(this.#quotable.pop()));
      } else if (this.#take('[')) {
        this.#sequence();
        this.#expect(']');
      } else {
        if (!isOptional) this.#advance();
        if (!isWord(this.#token)) this.#decline();
        this.#advance();
      }
    }
    return isTarget;
  }

  /** @type {(use: Use) => boolean} As `operand`. */
  #head(use) {
    const at = this.#at;
    const token = this.#token;
    this.#advance();
    if (isName(token)) {
      this.#pieces[at] = this.#refer(token, this.#useOfLatestName(use));
      return true;
    }
    if (literal.test(token)) {
      if (token.includes('use strict')) this.#decline();
      if (!token.includes('\\')) this.#quotable.push(at);
    } else if (token === '(') {
      const start = this.#at;
      const startsWithName = isName(this.#token);
      this.#sequence();
      // What is done with a name would have to be seen through the parentheses.
      if (startsWithName && this.#previous === start) this.#decline();
      this.#expect(')');
    } else if (token === '[') {
      this.#items(']');
    } else if (token === '{') {
      this.#properties();
    } else if (token === 'new') {
      this.#constructed();
    } else if (!keywordValues.has(token)) {
      this.#decline();
    }
    return false;
  }

  /** @type {(use: Use) => Use} */
  #useOfLatestName(use) {
    if (this.#token === '?.' && !isWord(this.#pieces[this.#at + 2] ?? '')) this.#decline();
    if (links.has(this.#token)) return this.#token === '(' ? 'call' : 'read';
    return assignments.has(this.#token) || this.#isAtUpdate() ? 'write' : use;
  }

  /** Up to the arguments. */
  #constructed() {
    const at = this.#at;
    const name = this.#name();
    this.#pieces[at] = this.#refer(name, 'read');
    while (this.#take('.')) this.#name();
    if (this.#token !== '(') this.#decline();
  }

  /** @param {')' | ']'} end Arguments, or an array's items. */
  #items(end) {
    while (this.#token !== end && this.#token !== '') {
      if (!this.#spread() && !(end === ')' && this.#arrow())) this.#expression();
      if (this.#token !== end) this.#expect(',');
    }
    this.#expect(end);
  }

  #properties() {
    while (this.#token !== '}' && this.#token !== '') {
      if (!this.#spread()) this.#property();
      if (this.#token !== '}') this.#expect(',');
    }
    this.#expect('}');
  }

  #property() {
    const at = this.#at;
    const key = this.#token;
    this.#advance();
    if ((isWord(key) || literal.test(key)) && this.#take(':')) {
      this.#expression();
    } else if (!isName(key)) {
      this.#decline();
    } else {
      const spelt = this.#refer(key, 'read');
      if (spelt !== key) this.#pieces[at] = added(`${key}:`) + spelt;
    }
  }

  #spread() {
    if (!this.#take('...')) return false;
    this.#verbatimExpression();
    return true;
  }

  /** One that is an argument, and so takes no name, and whose body is an expression. */
  #arrow() {
    const pieces = this.#pieces;
    const isBare = this.#token !== '(';
    const end = isBare ? this.#at : pieces.indexOf(')', this.#at);
    if (end < 0 || pieces[end + 2] !== '=>') return false;
    const outer = this.#locals.length;
    this.#openArrows++;
    if (isBare) {
      this.#locals.push(this.#name());
    } else {
      this.#advance();
      while (this.#token !== ')' && this.#token !== '') {
        this.#locals.push(this.#name());
        if (this.#token !== ')') this.#expect(',');
      }
      this.#expect(')');
    }
    this.#expect('=>');
    if (this.#token === '{') this.#decline();
    this.#verbatimExpression();
    this.#locals.length = outer;
    this.#openArrows--;
    return true;
  }

  /** Its literals stay, since a message or a function's text may show them. */
  #verbatimExpression() {
    const [quotable, unquoted] = [this.#quotable.length, this.#unquoted.length];
    this.#expression();
    this.#quotable.length = quotable;
    this.#unquoted.length = unquoted;
  }
}

/**
 * Gives nothing for any other script, and for most that are malformed. V8 refuses the rewritten form of the rest.
 * @type {(text: string, isBound: (name: string) => boolean) => Rewritten | undefined}
 */
exports.rewriteSimple = (text, isBound) => (text.length > longestScript ? undefined : new Pass(text, isBound).script());
