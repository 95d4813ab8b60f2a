<?php

// As model_subclass.php, where the base is an interface.
abstract class KoineModel implements KoineModelBase
{
}
