package engine

// RowPolicy is a row access policy, whose filter is TRUE.
type RowPolicy struct {
	ID       string
	Grantees []string
}

// Binding grants a role on a table.
type Binding struct {
	Role    string
	Members []string
}
