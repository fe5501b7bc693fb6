package analyze

import (
	"sync"

	g "github.com/goccy/go-googlesql"

	"github.com/bqflat/bqflat/internal/sandbox/engine/bq"
)

// shared is built once for the process, because the catalog of built-in functions is slow to make.
var shared struct {
	sync.Mutex
	options  *g.AnalyzerOptions
	builtins *g.SimpleCatalog
	factory  *g.TypeFactory
	types    map[string]g.Googlesql_TypeNode
	answers  map[question]answer
	runs     int
}

var features = []g.LanguageFeature{
	g.LanguageFeatureFeatureAdditionalStringFunctions, g.LanguageFeatureFeatureAliasesForStringAndDateFunctions,
	g.LanguageFeatureFeatureAllowDashesInTableName, g.LanguageFeatureFeatureAnalyticFunctions,
	g.LanguageFeatureFeatureBareArrayAccess, g.LanguageFeatureFeatureCivilTime,
	g.LanguageFeatureFeatureCreateTableAsSelectColumnList, g.LanguageFeatureFeatureCreateTableClusterBy,
	g.LanguageFeatureFeatureCreateTableFieldAnnotations, g.LanguageFeatureFeatureCreateTableNotNull,
	g.LanguageFeatureFeatureCreateTablePartitionBy, g.LanguageFeatureFeatureDateArithmetics,
	g.LanguageFeatureFeatureDateTimeConstructors, g.LanguageFeatureFeatureDecimalAlias,
	g.LanguageFeatureFeatureDmlUpdateWithJoin, g.LanguageFeatureFeatureExtendedDateTimeSignatures,
	g.LanguageFeatureFeatureGroupByAll, g.LanguageFeatureFeatureGroupByStruct, g.LanguageFeatureFeatureIsDistinct,
	g.LanguageFeatureFeatureJsonType, g.LanguageFeatureFeatureLimitInAggregate,
	g.LanguageFeatureFeatureNullHandlingModifierInAggregate, g.LanguageFeatureFeatureNullsFirstLastInOrderBy,
	g.LanguageFeatureFeatureNumericType, g.LanguageFeatureFeatureOmitInsertColumnList,
	g.LanguageFeatureFeatureOrderByInAggregate, g.LanguageFeatureFeatureQualify,
	g.LanguageFeatureFeatureSafeFunctionCall, g.LanguageFeatureFeatureSelectStarExceptReplace,
	g.LanguageFeatureFeatureWeekWithWeekday, g.LanguageFeatureFeatureWithOnSubquery,
	g.LanguageFeatureFeatureAlterTableRenameColumn, g.LanguageFeatureFeatureAlterViewsAlterColumnSetOptions,
	g.LanguageFeatureFeatureCreateSnapshotTable, g.LanguageFeatureFeatureCreateTableClone,
	g.LanguageFeatureFeatureCreateTableCopy, g.LanguageFeatureFeatureCreateViewWithColumnList,
	g.LanguageFeatureFeatureCreateViewsWithColumnOptions, g.LanguageFeatureFeatureForSystemTimeAsOf,
	g.LanguageFeatureFeatureParameterizedTypes, g.LanguageFeatureFeatureUnenforcedPrimaryKeys,
	g.LanguageFeatureFeatureCreateExternalTableWithTableElementList,
	g.LanguageFeatureFeatureNullHandlingModifierInAnalytic, g.LanguageFeatureFeatureCreateTableFunction,
	g.LanguageFeatureFeatureTableValuedFunctions, g.LanguageFeatureFeatureLoadDataTempTable,
	// The rest are enabled only so that they are refused as unsupported, not as mistakes.
	g.LanguageFeatureFeatureBignumericType, g.LanguageFeatureFeatureColumnDefaultValue,
	g.LanguageFeatureFeatureConcatMixedTypes, g.LanguageFeatureFeatureGeography,
	g.LanguageFeatureFeatureGroupByRollup, g.LanguageFeatureFeatureIntervalType,
	g.LanguageFeatureFeatureJsonArrayFunctions, g.LanguageFeatureFeatureJsonValueExtractionFunctions,
}

func setUp() {
	check(g.Init())
	language := must(g.NewLanguageOptions())
	check(language.SetProductMode(g.ProductModeProductExternal))
	check(language.SetSupportsAllStatementKinds())
	check(language.EnableReservableKeyword("QUALIFY", true))
	for _, f := range features {
		check(language.EnableLanguageFeature(f))
	}
	options, err := g.NewAnalyzerOptions(language)
	if err != nil {
		panic(bq.Errorf(bq.Invalid, "The SQL analyzer cannot start. It needs the time zone database: install tzdata or set TZDIR. (%v)", err))
	}
	check(options.SetDefaultTimeZone(&g.TimeZone{})) // the zero zone is UTC
	check(options.SetErrorMessageMode(g.ErrorMessageModeErrorMessageOneLine))
	check(options.SetPruneUnusedColumns(true))
	shared.factory = must(g.NewTypeFactory())
	shared.types = map[string]g.Googlesql_TypeNode{}
	shared.builtins = must(g.NewSimpleCatalog("builtins", shared.factory))
	check(shared.builtins.AddBuiltinFunctionsAndTypes(&g.BuiltinFunctionOptions{LanguageOptions: language}))
	for _, alias := range []string{"INT", "SMALLINT", "INTEGER", "BIGINT", "TINYINT", "BYTEINT"} {
		check(shared.builtins.AddType(alias, analyzerType(bq.Type{Kind: bq.Int64})))
	}
	for _, name := range []string{"max_by", "min_by"} { // BigQuery's own
		value := must(g.NewFunctionArgumentType4(g.SignatureArgumentKindArgTypeAny1, -1))
		key := must(g.NewFunctionArgumentType4(g.SignatureArgumentKindArgTypeAny2, -1))
		signatures := []*g.FunctionSignature{must(g.NewFunctionSignature3(value, []*g.FunctionArgumentType{value, key}, 0))}
		function := must(g.NewFunction4(name, "bigquery", g.FunctionEnums_ModeAggregate, signatures))
		check(shared.builtins.AddFunction2(name, function))
	}
	shared.options = options
}
