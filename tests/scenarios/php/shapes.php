<?php

function unit_square() { return new Square(1); }

spl_autoload_register(function ($name) {
    if ($name === 'Square') require __DIR__ . '/square.php';
});
