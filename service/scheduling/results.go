package scheduling

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"time"

	"github.com/google/uuid"

	"qsched/service/input"
	"qsched/service/resultformat"
	"qsched/service/schedule"
)

// ResultRequest says how to download a result, as the caller typed it.
type ResultRequest struct {
	Format, Offset, Limit string
	Raw                   bool
}

// Download is a result that is ready to be written. It must be closed.
type Download struct {
	schedule.ResultReader
	resultformat.Options
	Execution uuid.UUID
	FileName  string
}

func (r ResultRequest) options() (resultformat.Options, error) {
	var bad schedule.FieldErrors
	options := resultformat.Options{
		Format: input.Choice(&bad, "format", r.Format, resultformat.JSON, resultformat.Formats...),
		Offset: wholeNumber(&bad, "offset", r.Offset, 0, 0, math.MaxInt64),
		Limit:  wholeNumber(&bad, "limit", r.Limit, -1, 0, math.MaxInt64),
		Raw:    r.Raw,
	}
	if r.Raw && options.Format != resultformat.CSV {
		bad.Addf("raw", "it is only for format=csv")
	}
	return options, bad.As(schedule.Invalid)
}

// Result opens an execution's result.
func (s *Service) Result(ctx context.Context, caller schedule.Caller, id uuid.UUID, request ResultRequest) (*Download, error) {
	if err := caller.Require(schedule.Viewer); err != nil {
		return nil, err
	}
	return s.download(ctx, caller.Tenant, id, request, func(of *schedule.Schedule, execution *schedule.Execution) error {
		return s.mayReadResult(ctx, caller, of, execution)
	})
}

// LatestResult opens the result of a schedule's successful execution with the latest scheduled time.
func (s *Service) LatestResult(ctx context.Context, caller schedule.Caller, id uuid.UUID, request ResultRequest) (*Download, error) {
	if _, err := s.readSchedule(ctx, caller, id); err != nil {
		return nil, err
	}
	execution, err := s.Store.LatestResult(ctx, caller.Tenant, id)
	if err != nil {
		return nil, err
	}
	return s.Result(ctx, caller, execution, request)
}

// mayReadResult goes by whose rights the rows were read with. A new owner cannot publish a former one's results.
func (s *Service) mayReadResult(ctx context.Context, caller schedule.Caller, of *schedule.Schedule, execution *schedule.Execution) error {
	if caller.Role >= schedule.Admin || caller.Role >= schedule.Editor && caller.User.ID == execution.RunAs {
		return nil
	}
	if of.Results.Visibility == schedule.VisibleToTenant {
		if of.Owner.ID == execution.RunAs {
			return nil
		}
		then, err := s.Store.Revisions(ctx, caller.Tenant, of.ID, execution.Revision+1, 1)
		if err != nil || len(then) == 1 && then[0].Results.Visibility == schedule.VisibleToTenant {
			return err
		}
	}
	return schedule.Errorf(schedule.Forbidden, "the result is for %s, as an editor, and for admins; its owner can share results by setting resultVisibility to TENANT", execution.RunAs)
}

func (s *Service) download(ctx context.Context, tenant schedule.TenantID, id uuid.UUID, request ResultRequest,
	permit func(*schedule.Schedule, *schedule.Execution) error,
) (*Download, error) {
	execution, err := s.Store.Execution(ctx, tenant, id)
	if err != nil {
		return nil, err
	}
	of, err := s.Store.Schedule(ctx, tenant, execution.Schedule)
	if err != nil {
		return nil, err
	}
	options, invalid := request.options()
	if err := cmp.Or(permit(of, execution), invalid); err != nil {
		return nil, err
	}
	reader, err := s.openResult(ctx, execution)
	if err != nil {
		return nil, err
	}
	slot := execution.ScheduledAt.In(input.Zone(new(schedule.FieldErrors), "", of.Timing.Zone))
	return &Download{ResultReader: reader, Options: options, Execution: id, FileName: options.Format.FileName(of.Name, slot)}, nil
}

func (s *Service) openResult(ctx context.Context, execution *schedule.Execution) (schedule.ResultReader, error) {
	gone := schedule.Errorf(schedule.Gone, "the result has expired; retry the execution to make it again")
	switch {
	case !execution.Status.Ended():
		return nil, schedule.Errorf(schedule.Conflict, "the execution is %s, and has no result yet; wait for it with ?wait=30s", execution.Status)
	case execution.Status != schedule.Success:
		return nil, schedule.Errorf(schedule.NotFound, "the execution ended as %s, so it has no result", execution.Status)
	case execution.ResultExpiresAt.IsZero():
		return nil, schedule.Errorf(schedule.NotFound, "no result was stored: %s", cmp.Or(execution.Reason, "storeResults was false, or its workflow has no result step"))
	case !execution.ResultExpiresAt.After(time.Now()):
		return nil, gone
	}
	result, err := s.Store.Result(ctx, execution.Tenant, execution.ID)
	if schedule.CodeOf(err) == schedule.NotFound {
		return nil, gone
	} else if err != nil {
		return nil, err
	}
	return s.Results.Open(ctx, result.ResultData)
}

// OpenResult implements [schedule.Postroom].
func (s *Service) OpenResult(ctx context.Context, tenant schedule.TenantID, id uuid.UUID) (schedule.ResultReader, error) {
	execution, err := s.Store.Execution(ctx, tenant, id)
	if err != nil {
		return nil, err
	}
	return s.openResult(ctx, execution)
}

// SignedLink is the part of a result's link that stands in for a token.
type SignedLink struct{ Tenant, Expires, Signature string }

func (l SignedLink) signed(execution uuid.UUID) []string {
	return []string{"result link", l.Tenant, execution.String(), l.Expires}
}

// ResultLink implements [schedule.Postroom].
func (s *Service) ResultLink(tenant schedule.TenantID, execution uuid.UUID, format string, expires time.Time) string {
	link := SignedLink{Tenant: string(tenant), Expires: strconv.FormatInt(expires.Unix(), 10)}
	query := url.Values{"format": {format}, "tenant": {link.Tenant}, "expires": {link.Expires}, "signature": {s.Box.Sign(link.signed(execution)...)}}
	return fmt.Sprintf("%s/downloads/%s?%s", s.PublicURL, execution, query.Encode())
}

// LinkedResult opens a result for whoever holds a link to it.
func (s *Service) LinkedResult(ctx context.Context, id uuid.UUID, link SignedLink, request ResultRequest) (*Download, error) {
	if !s.Box.Verify(link.Signature, link.signed(id)...) {
		return nil, schedule.Errorf(schedule.Forbidden, "the link is not valid; check that all of it was copied")
	}
	if expires, _ := strconv.ParseInt(link.Expires, 10, 64); time.Now().Unix() > expires {
		return nil, schedule.Errorf(schedule.Gone, "the link has expired; ask the schedule's owner for the result")
	}
	return s.download(ctx, schedule.TenantID(link.Tenant), id, request, func(*schedule.Schedule, *schedule.Execution) error { return nil })
}
