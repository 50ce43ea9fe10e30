package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"qsched/service/input"
	"qsched/service/schedule"
)

const fieldsAnnotation = "fields"

// setsField records which of the API's fields a flag sets, for errors to name the flag. A flag that has its field's name needs none.
func setsField(command *cobra.Command, flag string, fields ...string) {
	cobra.CheckErr(command.Flags().SetAnnotation(flag, fieldsAnnotation, fields))
}

// byFlag speaks of the fields that the server refused by the names that the user typed.
func byFlag(command *cobra.Command, err error) error {
	return listFields(err, func(field string) string { return flagFor(command, field) })
}

var mentionedField = regexp.MustCompile(`\b[a-z]+[A-Z]\w*\b`)

// listFields gives each refused field a line of its own. Any other error is left as it is.
func listFields(err error, rename func(field string) string) error {
	refusal, ok := errors.AsType[*schedule.Error](err)
	if !ok || len(refusal.Fields) == 0 {
		return err
	}
	lines := make([]string, len(refusal.Fields))
	for i, bad := range refusal.Fields {
		lines[i] = rename(bad.Field) + ": " + mentionedField.ReplaceAllStringFunc(bad.Message, rename)
	}
	if len(lines) == 1 {
		return errors.New(lines[0])
	}
	return fmt.Errorf("%d things are wrong:\n  %s", len(lines), strings.Join(lines, "\n  "))
}

// flagFor prefers, of two flags that set one field, the one that was given. A part of a field keeps its name: --param days.
func flagFor(command *cobra.Command, field string) string {
	whole, part, _ := strings.Cut(field, ".")
	whole, _, _ = strings.Cut(whole, "[")
	var found *pflag.Flag
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if (flag.Name == whole || slices.Contains(flag.Annotations[fieldsAnnotation], whole)) && (found == nil || flag.Changed) {
			found = flag
		}
	})
	if found == nil {
		return field
	}
	return strings.TrimSpace("--" + found.Name + " " + part)
}

const many = math.MaxInt

// takes checks the number of arguments.
func takes(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; the usage is: %s", command.UseLine())
		case len(args) > most && most > 0:
			return fmt.Errorf("there are %d arguments, so put quotes round one that has spaces; the usage is: %s", len(args), command.UseLine())
		case len(args) > most:
			return fmt.Errorf("`%s` takes no argument", command.CommandPath())
		default:
			return nil
		}
	}
}

// explainFlagError suggests the nearest flag to one that does not exist.
func explainFlagError(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var known []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { known = append(known, "--"+flag.Name) })
	return fmt.Errorf("%w%s", err, cmp.Or(input.DidYouMean(unknown.GetSpecifiedName(), known), "; `"+command.CommandPath()+" --help` lists them"))
}

// choice is a flag that takes one of a few words, in any letter case.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "FORMAT" }

func (c *choice) Set(text string) error {
	if text = strings.ToLower(strings.TrimSpace(text)); !slices.Contains(c.allowed, text) {
		return errors.New("it must be " + either(c.allowed))
	}
	c.value = text
	return nil
}

// either lists words as "a, b or c".
func either(words []string) string {
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

// outputFlag adds -o, which the session's printer obeys. The first format is the default; with none, they are table and json.
func outputFlag(command *cobra.Command, formats ...string) {
	if formats == nil {
		formats = []string{tableFormat, jsonFormat}
	}
	command.Flags().VarP(&choice{value: formats[0], allowed: formats}, "output", "o", either(formats))
	suggest(command, "output", formats)
}

// suggest gives shell completion a flag's values.
func suggest[Word ~string](command *cobra.Command, flag string, values []Word) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(lowerCase(values), cobra.ShellCompDirectiveNoFileComp)))
}

func lowerCase[Word ~string](words []Word) []string {
	lower := make([]string, len(words))
	for i, word := range words {
		lower[i] = strings.ToLower(string(word))
	}
	return lower
}

// limit is a flag that takes a count, or "all".
type limit int

const noLimit limit = math.MaxInt

func (l *limit) Type() string { return "N" }

func (l *limit) String() string {
	if *l == noLimit {
		return "all"
	}
	return strconv.Itoa(int(*l))
}

func (l *limit) Set(text string) error {
	count, err := strconv.Atoi(text)
	if strings.EqualFold(text, "all") {
		count = int(noLimit)
	} else if err != nil || count < 1 {
		return errors.New("it must be a number from 1 up, or all")
	}
	*l = limit(count)
	return nil
}

func limitFlag(command *cobra.Command, fallback limit) *limit {
	command.Flags().VarP(&fallback, "limit", "n", "how many to show: a number, or all")
	return &fallback
}
