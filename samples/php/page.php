<?php
// Xdebug writes one block for each call, so the true call tree can be rebuilt.

function fib(int $n): int { return $n < 2 ? $n : fib($n - 1) + fib($n - 2); }

function escape(string $text): string { return htmlspecialchars($text); }

function dispatch(callable $handler, $argument) { return $handler($argument); }

class Page
{
    public function title(): string { return dispatch('escape', '<Fibonacci>'); }

    public function body(): int { return dispatch('fib', 8); }
}

$page = new Page();
echo $page->title(), ' ', $page->body(), "\n";
