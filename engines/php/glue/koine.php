<?php

// What the engine asks of PHP about a top level and the process.

namespace Koine\Glue;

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
