<?php

// A function's parameters and result as JSON Schemas, from its declared types and its docblock.

namespace Koine\Glue;

use ReflectionClass;
use ReflectionFunction;
use ReflectionFunctionAbstract;
use ReflectionNamedType;
use ReflectionParameter;
use ReflectionType;
use ReflectionUnionType;
use Throwable;
use UnitEnum;

function function_description(ReflectionFunction $function): array
{
    $signature = function_signature($function);
    [$prose, $tags] = read_docblock($signature['doc']);
    $type = $function->getReturnType() ?? $function->getTentativeReturnType();
    return [
        'name' => $signature['name'],
        'doc' => $prose,
        'parameters' => $signature['parameters'] === null ? null : described_parameters($function, $tags),
        'returns' => $type === null && !isset($tags['']) ? null : documented_schema($type, $tags[''] ?? null),
    ];
}

function class_description(string $name): array
{
    $signature = class_signature($name);
    $constructor = (new ReflectionClass($name))->getConstructor();
    [$prose, $tags] = read_docblock(doc_text($constructor?->getDocComment() ?? false));
    return [
        'name' => $signature['name'],
        'doc' => read_docblock($signature['doc'])[0] ?? $prose,
        'parameters' => $constructor === null ? [] : described_parameters($constructor, $tags),
        'returns' => null,
    ];
}

function described_parameters(ReflectionFunctionAbstract $function, array $tags): array
{
    $describe = function (ReflectionParameter $parameter, array $row) use ($tags): array {
        $tag = $tags[$parameter->name] ?? null;
        // `@param int[] $counts` may speak of all that a variadic parameter takes.
        if ($tag !== null && $parameter->isVariadic() && !$tag['is_spread'] && isset($tag['schema']['items'])) {
            $tag['schema'] = $tag['schema']['items'];
        }
        $schema = [...documented_schema($parameter->getType(), $tag), ...default_of($parameter)];
        return [...$row, 'schema' => $schema ?: any_value()];
    };
    return array_map($describe, $function->getParameters(), parameters_of($function));
}

/** The prose, and the tags by the name of their parameter. That of the result has the name ''. */
function read_docblock(?string $doc): array
{
    $start = '@(?:(psalm|phpstan)-)?(param|return)s?(?=\s)';
    $prose = '';
    $tags = [];
    foreach (preg_split("/^[ \\t]*(?=@\\w)|(?<=\\s)(?=$start)/m", str_replace("\r", '', $doc ?? '')) as $part) {
        if (!preg_match("/^$start\\s+(.*)/s", $part, $found)) {
            $prose .= $part;
            continue;
        }
        [, $tool, $kind, $body] = $found;
        [$type, $text] = split_doc_type(trim($body));
        $name = $dots = '';
        if ($kind === 'param') {
            if (!preg_match('/^&?\s*((?:\.\.\.)?)\$([\w\x80-\xff]+)(.*)/s', $text, $found)) {
                continue;
            }
            [, $dots, $name, $text] = $found;
        }
        $earlier = $tags[$name] ?? null;
        $tags[$name] = [
            'schema' => $earlier === null || $tool !== '' ? doc_type_schema($type) : $earlier['schema'],
            'is_spread' => $dots !== '',
            'text' => preg_replace(['/^-\s+/', '/\n[ \t]+/'], ['', "\n"], trim($text)) ?: $earlier['text'] ?? '',
        ];
    }
    return [trim($prose) === '' ? null : trim($prose), $tags];
}

/** PHP enforces the declared type, so a docblock's counts only where it narrows that. */
function documented_schema(?ReflectionType $type, ?array $tag): array
{
    $schema = declared_schema($type);
    $documented = $tag['schema'] ?? [];
    if ($type === null || (string) $type === 'mixed') {
        $schema = $documented;
    } elseif ($schema && $documented && !isset($schema['enum'])) {
        $schema = union_of(array_map(fn (array $member): array => narrowed($member, $documented), members_of($schema)));
    }
    $text = $tag['text'] ?? '';
    return $text === '' ? ($schema ?: any_value()) : [...$schema, 'description' => $text];
}

function narrowed(array $member, array $documented): array
{
    $fits = fn (array $other): bool => !array_diff((array) $other['type'], (array) $member['type']);
    $narrower = isset($member['enum']) ? [] : array_filter(members_of($documented), $fits);
    return $narrower ? union_of($narrower) : $member;
}

function declared_schema(?ReflectionType $type): array
{
    if ($type instanceof ReflectionUnionType) {
        return union_of(array_map(declared_schema(...), $type->getTypes()));
    }
    if (!$type instanceof ReflectionNamedType) {
        return [];
    }
    $name = $type->getName();
    $schema = match (true) {
        $type->isBuiltin() || str_starts_with($name, 'DateTime') => named_schema($name),
        enum_exists($name) && $name::cases() => union_of(array_map(case_schema(...), $name::cases())),
        default => [],
    };
    return $type->allowsNull() ? union_of([$schema, ['type' => 'null']]) : $schema;
}

function case_schema(UnitEnum $case): array
{
    return constant_schema($case->value ?? $case->name);
}

/** The `default` member of its schema, if JSON can show the value. */
function default_of(ReflectionParameter $parameter): array
{
    // To find the value of `new Logger()` would run a constructor.
    $unquoted = preg_replace("/'(?:\\\\.|[^'\\\\])*'/s", '', (string) $parameter);
    if (!$parameter->isDefaultValueAvailable() || preg_match('/= .*\bnew /s', $unquoted)) {
        return [];
    }
    try {
        $default = ['default' => $parameter->getDefaultValue()];
        array_walk_recursive($default, function (mixed &$value): void {
            $value = $value instanceof UnitEnum ? $value->value ?? $value->name : $value;
        });
        json_encode($default, JSON_THROW_ON_ERROR);
        return $default;
    } catch (Throwable) {
        // It names a constant that is not there yet, or is no JSON.
        return [];
    }
}
