<?php

// The engine declares this under the name of each class of another language that a script mentions.
final class KoineForeignClass extends Koine\Proxy
{
}
