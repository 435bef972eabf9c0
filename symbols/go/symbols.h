/* Turns the functions of .gopclntab into symbols. */
#pragma once

#include "symbols/go/table.h"
#include "symbols/symtab.h"

/*
 * Adds them to a table that is not finished yet. They replace the ELF symbols of the same functions, which spell some
 * names differently, so that a program has the same names whether it is stripped or not.
 */
void go_add_symbols(const struct go_table *go, struct symtab *table);
