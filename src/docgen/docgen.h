/* A build tool that prints the manual's parts from the tables that the program itself runs on. */
#pragma once

void describe_fields(void);
void describe_schema(void);
/* Reads the page's prose from standard input. */
void describe_manual(void);
void describe_bash(void);
void describe_zsh(void);
void describe_fish(void);
