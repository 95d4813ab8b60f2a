<?php

// PHP's own forms of other languages' values.

namespace Koine\Glue;

use Closure;
use DateTimeImmutable;
use DateTimeInterface;
use DateTimeZone;
use Koine\Proxy;
use SplFileInfo;
use WeakMap;
use WeakReference;

/** The whole [seconds, nanoseconds] of each date that arrived finer than PHP holds it. */
function finer_dates(): WeakMap
{
    static $dates = new WeakMap();
    return $dates;
}

function make_date(int $seconds, int $nanoseconds): DateTimeImmutable
{
    $date = DateTimeImmutable::createFromFormat('U u', sprintf('%d %06d', $seconds, intdiv($nanoseconds, 1000)))
        ->setTimezone(new DateTimeZone('UTC'));
    if ($nanoseconds % 1000 !== 0) {
        finer_dates()->offsetSet($date, [$seconds, $nanoseconds]);
    }
    return $date;
}

function split_date(DateTimeInterface $date): array
{
    $parts = [date_timestamp_get($date), 1000 * (int) date_format($date, 'u')];
    $whole = finer_dates()[$date] ?? null;
    return $whole !== null && [$whole[0], $whole[1] - $whole[1] % 1000] === $parts ? $whole : $parts;
}

/** The same one for as long as it lives, so that a listener which was added can be removed. */
function closure_for(Proxy $function): Closure
{
    static $known = new WeakMap();
    $closure = ($known[$function] ?? null)?->get();
    if ($closure === null) {
        $closure = $function(...);
        $known[$function] = WeakReference::create($closure);
    }
    return $closure;
}

/** The case of one of these enums that JSON shows as `$value`, or else the value itself. */
function case_for(int|string $value, array $classes): mixed
{
    foreach (array_filter($classes, enum_exists(...)) as $enum) {
        foreach ($enum::cases() as $case) {
            if (($case->value ?? $case->name) === $value) {
                return $case;
            }
        }
    }
    return $value;
}

function file_info_for(Proxy $path): SplFileInfo
{
    return new SplFileInfo((string) $path);
}
