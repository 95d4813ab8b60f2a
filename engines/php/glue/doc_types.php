<?php

// From the types of phpDocumentor, PHPStan and Psalm to JSON Schemas. An empty array is the schema of any value.

namespace Koine\Glue;

use ParseError;

/** The empty array that leaves PHP as a map. The engine gives it as PHP starts. */
function any_value(?array $given = null): array
{
    static $map;
    return $map ??= $given;
}

function constant_schema(int|float|string|bool $value): array
{
    return [...named_schema(get_debug_type($value)), 'enum' => [$value]];
}

function named_schema(string $name): array
{
    return match (strtolower(ltrim($name, '\\'))) {
        'int', 'integer' => ['type' => 'integer'],
        'positive-int' => ['type' => 'integer', 'minimum' => 1],
        'non-negative-int' => ['type' => 'integer', 'minimum' => 0],
        'negative-int' => ['type' => 'integer', 'maximum' => -1],
        'non-positive-int' => ['type' => 'integer', 'maximum' => 0],
        'float', 'double', 'number' => ['type' => 'number'],
        'string', 'class-string', 'numeric-string', 'literal-string', 'lowercase-string' => ['type' => 'string'],
        'non-empty-string' => ['type' => 'string', 'minLength' => 1],
        'datetimeinterface', 'datetimeimmutable' => ['type' => 'string', 'format' => 'date-time'],
        'bool', 'boolean' => ['type' => 'boolean'],
        'true', 'false' => constant_schema(strtolower($name) === 'true'),
        'null', 'void' => ['type' => 'null'],
        'array', 'iterable', 'non-empty-array' => ['type' => ['array', 'object']],
        'list' => ['type' => 'array'],
        'non-empty-list' => ['type' => 'array', 'minItems' => 1],
        'array-key' => union_of([['type' => 'integer'], ['type' => 'string']]),
        'scalar' => union_of([['type' => 'number'], ['type' => 'string'], ['type' => 'boolean']]),
        default => [],
    };
}

function members_of(array $schema): array
{
    return $schema['anyOf'] ?? [$schema];
}

function union_of(array $schemas): array
{
    $members = [];
    foreach (array_merge(...array_map(members_of(...), array_values($schemas))) as $member) {
        if (!$member) {
            return [];
        }
        $key = isset($member['enum']) ? $member['type'] : serialize($member);
        if (isset($member['enum'], $members[$key])) {
            $member['enum'] = [...$members[$key]['enum'], ...$member['enum']];
        }
        $members[$key] = $member;
    }
    return count($members) === 1 ? current($members) : ['anyOf' => array_values($members)];
}

/** A tag's type, which may have spaces inside brackets and around a bar, and what follows it. */
function split_doc_type(string $body): array
{
    $quoted = '"[^"]*"|\'[^\']*\'';
    $brackets = "([<{(](?:$quoted|[^<>{}()]|(?1))*+[>})])";
    preg_match("/^(?:$brackets|$quoted|\\s*\\|\\s*|(?<=\\)):\\s*|(?!&?(?:\\.\\.\\.)?\\$)\\S)*+/", $body, $found);
    $type = $found[0] ?? '';
    return [$type, ltrim(substr($body, strlen($type)))];
}

function doc_type_schema(string $type): array
{
    preg_match_all('/"[^"]*"|\'[^\']*\'|-?\d[\d.]*|[\w\\\\][\w\\\\-]*(?:::[\w*]+)?|\.\.\.|\[\]|\S/', $type, $found);
    $tokens = array_reverse($found[0]);
    try {
        $schema = read_union($tokens);
        return $tokens ? [] : $schema;
    } catch (ParseError) {
        return [];
    }
}

// The tokens that are still to be read are in reverse order.

function take_token(array &$tokens, string $wanted): bool
{
    return end($tokens) === $wanted && array_pop($tokens) !== null;
}

function read_list(array &$tokens, string $closing, callable $read): array
{
    $items = [];
    while (!take_token($tokens, $closing)) {
        $items[] = $read($tokens);
        take_token($tokens, ',');
    }
    return $items;
}

function read_union(array &$tokens): array
{
    $members = [];
    do {
        $is_nullable = take_token($tokens, '?');
        $schema = read_single_type($tokens);
        while (take_token($tokens, '[]')) {
            $schema = ['type' => 'array', ...($schema ? ['items' => $schema] : [])];
        }
        array_push($members, $schema, ...($is_nullable ? [['type' => 'null']] : []));
    } while (take_token($tokens, '|'));
    return union_of($members);
}

function read_single_type(array &$tokens): array
{
    $token = array_pop($tokens) ?? throw new ParseError('the type ends early');
    return match (true) {
        $token === '(' => read_list($tokens, ')', read_union(...))[0] ?? [],
        is_numeric($token) => constant_schema($token + 0),
        strspn($token, '"\'') > 0 => constant_schema(substr($token, 1, -1)),
        take_token($tokens, '<') => generic_schema(named_schema($token), read_list($tokens, '>', read_union(...))),
        take_token($tokens, '{') => shape_schema(named_schema($token), read_list($tokens, '}', read_field(...))),
        default => named_schema($token),
    };
}

/** Null for the `...` that lets a shape have more. */
function read_field(array &$tokens): ?array
{
    if (take_token($tokens, '...')) {
        return null;
    }
    [$after, $next] = array_pad(array_slice($tokens, -3, -1), -2, '');
    $has_key = $next === ':' || ($next === '?' && $after === ':');
    $key = $has_key ? trim(array_pop($tokens), '"\'') : null;
    $is_optional = $has_key && take_token($tokens, '?');
    take_token($tokens, ':');
    return ['key' => $key, 'is_optional' => $is_optional, 'schema' => read_union($tokens) ?: any_value()];
}

function generic_schema(array $base, array $parameters): array
{
    $types = (array) ($base['type'] ?? []);
    if ($types === ['integer']) {
        $bounds = ['minimum' => $parameters[0]['enum'][0] ?? null, 'maximum' => $parameters[1]['enum'][0] ?? null];
        return [...$base, ...array_filter($bounds, is_int(...))];
    }
    if (!in_array('array', $types, true) || !$parameters) {
        return $base;
    }
    $values = array_pop($parameters);
    $type = match ($parameters ? $parameters[0]['type'] ?? null : 'integer') {
        'integer' => 'array',
        'string' => 'object',
        default => $base['type'],
    };
    $items = $values && $type !== 'object' ? ['items' => $values] : [];
    $entries = $values && $type !== 'array' ? ['additionalProperties' => $values] : [];
    return [...$base, 'type' => $type, ...$items, ...$entries];
}

function shape_schema(array $base, array $fields): array
{
    $known = array_values(array_filter($fields));
    if (!$base || !$known) {
        return $base;
    }
    $schemas = array_column($known, 'schema');
    $keys = array_map(fn (array $field, int $at): string => $field['key'] ?? "$at", $known, array_keys($known));
    $required = array_values(array_diff_key($keys, array_filter(array_column($known, 'is_optional'))));
    $properties = array_combine($keys, $schemas);
    if (!array_is_list($properties)) {
        return ['type' => 'object', 'properties' => $properties, ...($required ? ['required' => $required] : [])];
    }
    $most = count($known) === count($fields) ? ['maxItems' => count($known)] : [];
    return ['type' => 'array', 'prefixItems' => $schemas, 'minItems' => count($required), ...$most];
}
