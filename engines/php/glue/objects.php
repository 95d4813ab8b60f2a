<?php

// What other languages ask of PHP's objects and classes. These functions belong to no class, so they see only what is
// public. A search answers null, or an array of the one thing that it found. For a method, it has the name too.

namespace Koine\Glue;

use ArrayAccess;
use BackedEnum;
use Countable;
use DateTimeInterface;
use Exception;
use Generator;
use JsonSerializable;
use ReflectionClass;
use ReflectionClassConstant;
use ReflectionFunction;
use ReflectionFunctionAbstract;
use ReflectionMethod;
use ReflectionParameter;
use ReflectionProperty;
use SplFileInfo;
use SplFileObject;
use Stringable;
use Throwable;
use Traversable;
use TypeError;
use UnitEnum;

/** Other languages probe for these, so a `__get` or `__call` that answers to anything must not answer to them. */
function is_probe(string $name): bool
{
    return in_array($name, ['then', 'toJSON', 'to_ary', 'to_hash', 'to_str'], true) || str_starts_with($name, '__');
}

/** For a name that is no public property or declared method. */
function member(object $object, string $name): ?array
{
    if (method_exists($object, $name) && (new ReflectionMethod($object, $name))->isPublic()) {
        return [$object->$name(...), $name];
    }
    return magic_member($object, $object, $name);
}

/** The same, for the PHP half of another language's instance, with nothing overridden. */
function base_member(object $object, string $name): ?array
{
    return magic_member($object, get_parent_class($object), $name);
}

function magic_member(object $object, object|string $class, string $name): ?array
{
    if (is_probe($name)) {
        return null;
    }
    $has_call = method_exists($class, '__call');
    $found = method_exists($class, '__get') ? magic_property($object, $class, $name, $has_call) : null;
    $getters = $object instanceof Throwable ? ['code', 'message', 'file', 'line', 'previous'] : [];
    if ($found === null && in_array($name, $getters, true)) {
        return [$object->{"get$name"}()];
    }
    return $found ?? ($has_call ? [$object->$name(...), $name] : null);
}

function magic_property(object $object, object|string $class, string $name, bool $has_call): ?array
{
    $magic = fn (string $method): mixed => (new ReflectionMethod($class, $method))->invoke($object, $name);
    $read = fn (): mixed => $class === $object ? $object->$name : $magic('__get');
    if (method_exists($class, '__isset')) {
        return ($class === $object ? $object->__isset($name) : $magic('__isset')) ? [$read()] : null;
    }
    if (!$has_call) {
        return [$read()];
    }
    try {
        $value = @$read();
    } catch (Throwable) {
        return null;
    }
    return $value === null ? null : [$value];
}

function item(ArrayAccess $object, mixed $offset): ?array
{
    try {
        $exists = $object->offsetExists($offset);
    } catch (TypeError) {
        return null;
    }
    return $exists ? [$object->offsetGet($offset)] : null;
}

function public_data(object $object): array
{
    return get_object_vars($object);
}

function member_names(object $object): array
{
    $methods = array_filter(get_class_methods($object), fn (string $name): bool => !str_starts_with($name, '__'));
    return array_unique([...array_keys(get_object_vars($object)), ...$methods]);
}

function class_member(string $class, string $name): ?array
{
    if ($name !== 'class' && defined("$class::$name")) {
        return [constant("$class::$name")];
    }
    $is_declared = method_exists($class, $name);
    return ($is_declared || !is_probe($name)) && is_callable([$class, $name]) ? [$class::$name(...), $name] : null;
}

function class_member_names(string $class): array
{
    $mirror = new ReflectionClass($class);
    $statics = array_filter(
        [...$mirror->getProperties(ReflectionProperty::IS_STATIC), ...$mirror->getMethods(ReflectionMethod::IS_STATIC)],
        fn (ReflectionProperty|ReflectionMethod $member): bool => $member->isPublic(),
    );
    $constants = array_keys($mirror->getConstants(ReflectionClassConstant::IS_PUBLIC));
    return array_unique([...$constants, ...array_column($statics, 'name')]);
}

function operate(object $object, string $what, mixed $operand): ?array
{
    return match ($what) {
        'length' => $object instanceof Countable ? [count($object)] : null,
        'to_text' => $object instanceof Stringable ? [(string) $object] : null,
        'contains' => $object instanceof ArrayAccess ? [item($object, $operand) !== null] : null,
        'path_text' => $object instanceof SplFileInfo ? [$object->getPathname()] : null,
        'json_value' => json_value($object),
        'signature' => [function_signature(new ReflectionFunction($object(...)))],
        'description' => [function_description(new ReflectionFunction($object(...)))],
    };
}

function compare(mixed $left, string $what, mixed $right): ?array
{
    if (!is_object($left) || !is_object($right)) {
        return null;
    }
    // PHP puts any two objects in some order, but it means one only among dates.
    $is_ordered = $left instanceof DateTimeInterface && $right instanceof DateTimeInterface;
    return match ($what) {
        'equal' => [$left == $right],
        'not_equal' => [$left != $right],
        'less' => $is_ordered ? [$left < $right] : null,
        'less_equal' => $is_ordered ? [$left <= $right] : null,
        'greater' => $is_ordered ? [$left > $right] : null,
        'greater_equal' => $is_ordered ? [$left >= $right] : null,
    };
}

function json_value(object $object): ?array
{
    return match (true) {
        $object instanceof JsonSerializable => ($value = $object->jsonSerialize()) === $object ? null : [$value],
        $object instanceof BackedEnum => [$object->value],
        $object instanceof UnitEnum => [$object->name],
        $object instanceof DateTimeInterface => [str_replace('.000000', '', $object->format('Y-m-d\TH:i:s.uP'))],
        $object instanceof SplFileInfo && !$object instanceof SplFileObject => [$object->getPathname()],
        default => null,
    };
}

function function_signature(ReflectionFunction $function): array
{
    $class = $function->getClosureScopeClass();
    $goes_to_call = $function->isInternal() && $class !== null && !$class->hasMethod($function->name);
    return [
        'name' => $function->getShortName(),
        'doc' => doc_text($function->getDocComment()),
        'parameters' => $goes_to_call ? null : parameters_of($function),
    ];
}

function class_signature(string $name): array
{
    $class = new ReflectionClass($name);
    $constructor = $class->getConstructor();
    return [
        'name' => $class->isAnonymous() ? 'class@anonymous' : $class->getShortName(),
        'doc' => doc_text($class->getDocComment()),
        'parameters' => $constructor === null ? [] : parameters_of($constructor),
    ];
}

function parameters_of(ReflectionFunctionAbstract $function): array
{
    $describe = fn (ReflectionParameter $parameter): array => [
        'name' => $parameter->name,
        'required' => !$parameter->isOptional(),
        'kind' => $parameter->isVariadic() ? 'rest' : 'either',
    ];
    return array_map($describe, $function->getParameters());
}

function doc_text(string|false $comment): ?string
{
    return $comment === false ? null : trim(preg_replace('/^[ \t]*\* ?/m', '', substr($comment, 3, -2)));
}

function values(Traversable $items): Generator
{
    foreach ($items as $item) {
        yield $item;
    }
}

/** It resumes only when the next item is wanted, so that nothing is read ahead. */
function next_item(Generator $generator, bool $resume): ?array
{
    if ($resume) {
        $generator->next();
    }
    return $generator->valid() ? [$generator->current()] : null;
}

/** Other languages start a generator by sending it nothing. A value goes to the first `yield`, as always in PHP. */
function send_to(Generator $generator, mixed $value, bool $has_started): array
{
    if ($has_started || $value !== null) {
        $generator->send($value);
    }
    return step_of($generator);
}

function throw_into(Generator $generator, Throwable $error): array
{
    $generator->throw($error);
    return step_of($generator);
}

function step_of(Generator $generator): array
{
    if ($generator->valid()) {
        return [false, $generator->current()];
    }
    try {
        return [true, $generator->getReturn()];
    } catch (Exception) {
        // It ended by throwing, or was closed.
        return [true, null];
    }
}
