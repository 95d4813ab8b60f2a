<?php

class Square {
    public function __construct(private $side) {}
    public function area() { return $this->side ** 2; }
}
