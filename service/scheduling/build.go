package scheduling

import (
	"context"
	"slices"
	"time"

	"qsched/service/input"
	"qsched/service/schedule"
)

// The bounds on fields that are not settings.
const (
	maxName        = 200
	maxDescription = 4000
	maxID          = 255
	maxReason      = 1000
	secondsPerDay  = 24 * 60 * 60
	secondsPerYear = 366 * secondsPerDay
)

// builder turns a draft into a definition, blaming every field that is wrong.
type builder struct {
	*Service
	ctx    context.Context
	tenant schedule.Tenant
	now    time.Time
	// old is the definition being edited, or else empty.
	old *schedule.Definition
	// saved and chosen spare the lookup of a saved query or a workflow that is at hand.
	saved  *schedule.SavedQuery
	chosen *chosenWorkflow
	parsed parsedSQL
	bad    schedule.FieldErrors
	// fatal is the first error that is not a matter of a bad field.
	fatal error

	// patched holds the parameters that a patch names.
	patched Parameters
	// echoed lists the derived fields that the draft spells out only because they were read back so.
	echoed   []string
	derived  []string
	holidays schedule.Dates
	// unknownVerb is the first word of the SQL, if no engine starts a statement with it.
	unknownVerb string
	// newSecrets holds the signing secrets that were generated, by their webhooks' shown URLs.
	newSecrets map[string]string
}

func (s *Service) newBuilder(ctx context.Context, tenant schedule.Tenant, now time.Time) *builder {
	return &builder{Service: s, ctx: ctx, tenant: tenant, now: now, old: &schedule.Definition{}, parsed: parsedSQL{}, newSecrets: map[string]string{}}
}

func (s *Service) builderFor(c *change) *builder {
	return s.within(c.tx).newBuilder(c.ctx, c.tenant, c.Now)
}

func (b *builder) err() error {
	if b.fatal != nil {
		return b.fatal
	}
	return b.bad.As(schedule.Invalid)
}

// found reports whether a lookup succeeded. If the thing is not there, it blames the field that named it.
func (b *builder) found(err error, field, mend string) bool {
	if schedule.CodeOf(err) == schedule.NotFound {
		b.bad.Addf(field, "%v%s", err, mend)
	} else if b.fatal == nil {
		b.fatal = err
	}
	return err == nil
}

// derive notes that a field was left out, and so follows the fields that its default comes from.
// One that was fetched and sent back, and is still at its default, goes on following them.
func (b *builder) derive(field string, leftOut, atDefault bool) {
	if leftOut || atDefault && slices.Contains(b.echoed, field) {
		b.derived = append(b.derived, field)
	}
}

func (b *builder) definition(draft *Draft, owner schedule.User) (*schedule.Definition, error) {
	d := &schedule.Definition{
		Name:        requiredName(&b.bad, draft.Name),
		Description: input.Text(&b.bad, "description", draft.Description, maxDescription),
		Owner:       owner,
	}
	timing, table := b.timing(&draft.TimingDraft)
	d.Timing = timing
	b.checkFuture(timing, table)

	if draft.WorkflowChoiceDraft == (WorkflowChoiceDraft{}) {
		d.Statement = b.sqlStatement(draft, table.Zone)
	} else {
		d.Statement = b.workflowStatement(draft, table.Zone)
	}
	d.Policy = b.policy(draft, d.Statement)
	if d.Statement.Workflow != nil {
		b.checkWaits(d.Policy)
	}
	d.Results = schedule.ResultPolicy{
		Store:         input.Or(draft.StoreResults, true),
		RetentionDays: input.Within(&b.bad, "resultRetentionDays", draft.ResultRetentionDays, 30, 1, 36500),
		Visibility: input.Choice(&b.bad, "resultVisibility", draft.ResultVisibility,
			schedule.VisibleToOwner, schedule.VisibleToOwner, schedule.VisibleToTenant),
	}
	d.Notify = b.notify(draft, d.Results)
	d.Derived = slices.Clone(b.derived)
	return d, b.err()
}

func (b *builder) sqlStatement(draft *Draft, zone *time.Location) schedule.Statement {
	s, _ := b.statement(&draft.StatementDraft, zone)
	implied := s.Access
	s.Access = input.Choice(&b.bad, "access", draft.Access, implied, schedule.Read, schedule.Write)
	s.Idempotent = input.Or(draft.Idempotent, false)
	b.derive("access", draft.Access == "", s.Access == implied && b.unknownVerb == "")
	if b.unknownVerb != "" && draft.Access == "" {
		b.bad.Addf(draft.sqlField(), "%s (if it is right, set access to READ or WRITE)", unknownVerb(b.unknownVerb))
	}
	return s
}

func requiredName(bad *schedule.FieldErrors, name string) string {
	if name = input.Line(bad, "name", name, maxName); name == "" {
		bad.Addf("name", "it is required")
	}
	return name
}

func (b *builder) policy(draft *Draft, statement schedule.Statement) schedule.Policy {
	// A write that loads one slot's data must not drop a slot.
	catchUp, overlap := schedule.CatchUpLatest, schedule.OverlapSkip
	if statement.Access == schedule.Write && statement.UsesSlot() {
		catchUp, overlap = schedule.CatchUpAll, schedule.OverlapQueue
	}
	b.derive("catchUp", draft.CatchUp == "", draft.CatchUp == string(catchUp))
	b.derive("overlap", draft.Overlap == "", draft.Overlap == string(overlap))
	bad := &b.bad
	return schedule.Policy{
		CatchUp: input.Choice(bad, "catchUp", draft.CatchUp, catchUp, schedule.CatchUpLatest, schedule.CatchUpAll, schedule.CatchUpNone),
		Overlap: input.Choice(bad, "overlap", draft.Overlap, overlap,
			schedule.OverlapSkip, schedule.OverlapQueue, schedule.OverlapAllow, schedule.OverlapReplace),
		Priority:             input.Within(bad, "priority", draft.Priority, 5, schedule.FirstPriority, schedule.LastPriority),
		TimeoutSeconds:       input.Within(bad, "timeoutSeconds", draft.TimeoutSeconds, 3600, 1, 7*secondsPerDay),
		MaxRetries:           input.Within(bad, "maxRetries", draft.MaxRetries, 3, 0, 1000),
		RetryDelaySeconds:    input.Within(bad, "retryDelaySeconds", draft.RetryDelaySeconds, 60, 0, int(schedule.MaxRetryDelay.Seconds())),
		RetryBackoff:         input.Within(bad, "retryBackoff", draft.RetryBackoff, 1, 1, 100),
		DisableAfterFailures: input.Within(bad, "disableAfterFailures", draft.DisableAfterFailures, 5, 0, 1_000_000),
	}
}

// owner returns whom a draft's statement is to run as. Only an admin may name anyone but the present owner.
func (b *builder) owner(caller schedule.Caller, named string) (schedule.User, error) {
	present := b.old.Owner
	if present.ID == "" {
		present = caller.User
	}
	id := schedule.UserID(input.Line(&b.bad, "owner", named, maxID))
	switch {
	case id == "" || b.bad.Has("owner"):
		id = present.ID
	case id != present.ID && caller.Role < schedule.Admin:
		return present, schedule.FieldErrorf(schedule.Forbidden, "owner", "only an admin can give a schedule to someone else")
	}
	if id == caller.User.ID {
		return caller.User, nil
	}
	return b.Store.User(b.ctx, caller.Tenant, id)
}
