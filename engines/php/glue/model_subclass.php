<?php

// The engine lends the base's name to a class of its choice, and then renames this one.
abstract class KoineModel extends KoineModelBase
{
}
