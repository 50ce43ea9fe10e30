package conductor

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"qsched/service/input"
	"qsched/service/schedule"
	"qsched/service/workflow"
)

const maxExpressionDepth = 8

// template turns Conductor's ${…} into our {{…?}}, which is null where the path leads nowhere, as Conductor's is.
func template(text string) (string, error) {
	var out, plain strings.Builder
	for {
		before, rest, found := strings.Cut(text, "${")
		if escaped, is := strings.CutSuffix(before, "$"); is && found {
			plain.WriteString(escaped + "${")
			text = rest
			continue
		}
		out.WriteString(workflow.Literal(plain.String() + before))
		if plain.Reset(); !found {
			return out.String(), nil
		}
		native, after, err := expression(rest, 1)
		if err != nil {
			written, _, _ := strings.Cut(rest, "}")
			return "", fmt.Errorf("${%s} is not supported: %w", input.Excerpt(written), err)
		}
		out.WriteString("{{" + native + "}}")
		text = after
	}
}

var (
	// pathPart is a function, a key after a dot, a key or index in brackets, or the opening of an inner expression.
	pathPart = regexp.MustCompile(`^(?:(\.(?:length|size)\(\))|\.([\pL\pN_-]+)|\.?\[(?:(-?\d+)|'([^'$]*)'|"([^"$]*)")\]|(\.|\[['"]?)\$\{)`)
	// closers end the brackets around an inner expression.
	closers  = map[string]string{".": "", "[": "]", "['": "']", `["`: `"]`}
	plainKey = regexp.MustCompile(`^[\w-]+$`)
)

// selector is how we spell a key in a path.
func selector(key string) string {
	if plainKey.MatchString(key) {
		return "." + key
	}
	return "[" + string(schedule.JSON(key)) + "]"
}

// expression reads up to the closing brace, and returns what follows that.
func expression(text string, depth int) (native, rest string, err error) {
	var path []string
	for rest = "." + strings.TrimLeft(text, " "); ; {
		if after, closed := strings.CutPrefix(strings.TrimLeft(rest, " "), "}"); closed {
			native, err = rooted(path)
			return native + "?", after, err
		}
		part := pathPart.FindStringSubmatch(rest)
		if part == nil || depth > maxExpressionDepth {
			return "", "", errors.New("a path may hold only keys, indexes and length(); for more, use an INLINE task")
		}
		switch rest = rest[len(part[0]):]; {
		case part[1] != "":
			path = append(path, ".length()")
		case part[6] == "":
			path = append(path, selector(part[2]+part[3]+part[4]+part[5]))
		default:
			if native, rest, err = expression(rest, depth+1); err != nil {
				return "", "", err
			}
			path, rest = append(path, "["+native+"]"), strings.TrimPrefix(rest, closers[part[6]])
		}
	}
}

var workflowFacts = map[string]string{
	".input":         "input",
	".workflowId":    "execution_id",
	".correlationId": "input." + correlationInput,
	".createTime":    "scheduled_time.millis()",
}

func rooted(path []string) (string, error) {
	switch {
	case len(path) > 1 && path[0] == ".workflow" && workflowFacts[path[1]] != "":
		return workflowFacts[path[1]] + strings.Join(path[2:], ""), nil
	case len(path) > 1 && path[0] != ".workflow" && path[1] == ".output":
		return "steps" + path[0] + strings.Join(path[2:], ""), nil
	default:
		return "", errors.New("it must start with a task's output, or with workflow.input, .workflowId, .correlationId or .createTime")
	}
}

// outputOf is the expression for a task's output, or for a path into it.
func outputOf(reference, path string) string { return "{{steps" + selector(reference) + path + "?}}" }
