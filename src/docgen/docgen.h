/* A build tool that prints the manual's parts from the tables that the program itself runs on. */
#pragma once

void print_fields(void);
void print_schema(void);
/* Reads the page's prose from standard input. */
void print_manual(void);
void print_bash(void);
void print_zsh(void);
void print_fish(void);
