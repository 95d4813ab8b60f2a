<?php

// What the engine asks of PHP. These functions belong to no class, so they see only what is public.
// A search answers null, or an array of the one thing that it found.

namespace Koine\Glue;

use ArrayAccess;
use Countable;
use DateTimeImmutable;
use DateTimeInterface;
use DateTimeZone;
use Generator;
use ReflectionClass;
use ReflectionClassConstant;
use ReflectionMethod;
use ReflectionProperty;
use Stringable;
use Traversable;
use TypeError;

/** Other languages probe for these, so a `__get` or `__call` that answers to anything must not answer to them. */
function is_probe(string $name): bool
{
    return in_array($name, ['then', 'toJSON', 'to_ary', 'to_hash', 'to_str'], true) || str_starts_with($name, '__');
}

function member(object $object, string $name): ?array
{
    if (method_exists($object, $name) && (new ReflectionMethod($object, $name))->isPublic()) {
        return [$object->$name(...)];
    }
    if (is_probe($name)) {
        return null;
    }
    $has_call = method_exists($object, '__call');
    if (method_exists($object, '__get') && (method_exists($object, '__isset') ? $object->__isset($name) : !$has_call)) {
        return [$object->$name];
    }
    return $has_call ? [$object->$name(...)] : null;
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
    return ($is_declared || !is_probe($name)) && is_callable([$class, $name]) ? [$class::$name(...)] : null;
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
        'text' => $object instanceof Stringable ? [(string) $object] : null,
        'equal' => is_object($operand) ? [$object == $operand] : null,
        'unequal' => is_object($operand) ? [$object != $operand] : null,
        'contains' => $object instanceof ArrayAccess ? [item($object, $operand) !== null] : null,
    };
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

function make_date(int $seconds, int $microseconds): DateTimeImmutable
{
    return DateTimeImmutable::createFromFormat('U u', sprintf('%d %06d', $seconds, $microseconds))
        ->setTimezone(new DateTimeZone('UTC'));
}

function split_date(DateTimeInterface $date): array
{
    return [date_timestamp_get($date), (int) date_format($date, 'u')];
}

function add_autoloader(array $loaders, array $entry, bool $first): array
{
    if (in_array($entry[0], array_column($loaders, 0), true)) {
        return $loaders;
    }
    return $first ? [$entry, ...$loaders] : [...$loaders, $entry];
}

/** To PHP, `spl_autoload_call` means all of them. */
function drop_autoloader(array $loaders, array $entry): array
{
    $stays = fn (array $other): bool => $entry[0] !== $other[0] && $entry[0] !== 'spl_autoload_call';
    return array_values(array_filter($loaders, $stays));
}

function describe_script(string $script, ?array $arguments): void
{
    $_SERVER['PHP_SELF'] = $_SERVER['SCRIPT_NAME'] = $_SERVER['SCRIPT_FILENAME'] = $script;
    $_SERVER['PATH_TRANSLATED'] = $script;
    $_SERVER['DOCUMENT_ROOT'] = '';
    $_SERVER['REQUEST_TIME'] = (int) ($_SERVER['REQUEST_TIME_FLOAT'] = microtime(true));
    // What a script or a client has put there stays.
    if (($GLOBALS['argv'] ?? null) === ($_SERVER['argv'] ?? null)) {
        $GLOBALS['argv'] = $_SERVER['argv'] = [$script, ...$arguments ?? []];
        $GLOBALS['argc'] = $_SERVER['argc'] = count($GLOBALS['argv']);
    }
}

function adopt_environment(): void
{
    $_SERVER = [...getenv(), ...array_diff_key($_SERVER, $_ENV)];
    $_ENV = getenv();
}

function loaded_files(): array
{
    $folders = array_filter(explode(PATH_SEPARATOR, get_include_path()), fn (string $path): bool => $path !== '.');
    $settings = [php_ini_loaded_file(), ...array_map(trim(...), explode(',', (string) php_ini_scanned_files()))];
    return array_values(array_filter([...get_included_files(), ...$folders, ...array_filter($settings)], file_exists(...)));
}

function save_session(): void
{
    if (extension_loaded('session')) {
        session_write_close();
    }
}

function without_glue(array $functions): array
{
    $is_own = fn (string $name): bool => !str_starts_with($name, 'koine\\glue\\');
    $functions['user'] = array_values(array_filter($functions['user'], $is_own));
    return $functions;
}

function add_include_paths(array $paths): void
{
    set_include_path(implode(PATH_SEPARATOR, [...$paths, get_include_path()]));
}

/** False where there is no such library, and null where it only declares things. */
function load(string $name): array|false|null
{
    if (extension_loaded($name)) {
        return null;
    }
    $files = str_contains($name, "\0") ? [] : array_map(stream_resolve_include_path(...), [$name, "$name.php"]);
    $file = current(array_filter($files, fn (string|false $path): bool => $path !== false && is_file($path)));
    if ($file === false) {
        return false;
    }
    $value = (static fn (): mixed => require_once func_get_arg(0))($file);
    return is_object($value) || is_array($value) ? [$value] : null;
}

function top_level_words(): array
{
    $functions = get_defined_functions();
    return [
        'abstract', 'array', 'break', 'callable', 'case', 'catch', 'class', 'clone', 'const', 'continue', 'declare',
        'default', 'echo', 'else', 'elseif', 'empty', 'enum', 'exit', 'extends', 'false', 'final', 'finally', 'for',
        'foreach', 'function', 'global', 'implements', 'include', 'include_once', 'instanceof', 'interface', 'isset',
        'list', 'match', 'namespace', 'new', 'null', 'print', 'private', 'protected', 'public', 'readonly', 'require',
        'require_once', 'return', 'static', 'switch', 'throw', 'trait', 'true', 'try', 'unset', 'use', 'while', 'yield',
        ...array_map(fn (string|int $name): string => "\$$name", array_keys($GLOBALS)),
        ...$functions['internal'],
        ...array_map(fn (string $name): string => (new \ReflectionFunction($name))->name, $functions['user']),
        ...get_declared_classes(),
        ...get_declared_interfaces(),
        ...array_keys(get_defined_constants()),
    ];
}
