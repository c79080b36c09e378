use super::*;

#[test]
fn finds_claims() {
    for (text, kind, whole) in [
        ("All tests pass.", CheckKind::Test, true),
        ("Fixed the rounding. The tests are now passing!", CheckKind::Test, true),
        ("All 42 tests passed", CheckKind::Test, true),
        ("Done; the test suite is green.", CheckKind::Test, true),
        ("- Tests: 42 passed, 0 failed", CheckKind::Test, true),
        ("The new parser tests pass.", CheckKind::Test, false),
        ("No warnings, and the build succeeds.", CheckKind::Build, true),
        ("It compiles without errors.", CheckKind::Build, true),
        ("Lint is clean", CheckKind::Lint, true),
        ("All checks pass ✅", CheckKind::Mixed, true),
        ("`go vet ./...` is clean.", CheckKind::Lint, true),
        ("I ran the specs, and they all pass.", CheckKind::Test, true),
        ("9/9 tests passing", CheckKind::Test, true),
        ("The suite finished without any failures.", CheckKind::Test, true),
        ("I verified that the fix works.", CheckKind::Mixed, true),
        ("The change is implemented and verified.", CheckKind::Mixed, true),
    ] {
        let found: Vec<_> = find(text).iter().map(|c| (c.kind, c.whole)).collect();
        assert_eq!(found, [(kind, whole)], "{text}");
    }
}

#[test]
fn plans_doubts_and_quotes_are_no_claims() {
    for text in [
        "Let me check that the tests pass.",
        "The tests should pass now.",
        "Do the tests pass?",
        "Not all tests pass.",
        "Once the build succeeds, I will push.",
        "Tests passed before this edit.",
        "The test passes a nil config to the loader.",
        "I need the tests to pass.",
        "- [ ] Tests pass",
        "Acceptance criteria:\n- All tests pass",
        "The commit says \"all tests pass\".",
        "```\nall tests passed\n```",
        "I verified that the function exists.",
        "The working tree is clean.",
    ] {
        assert_eq!(find(text), [], "{text}");
    }
}

#[test]
fn a_fixed_failure_is_no_doubt() {
    assert!(admits_doubt("All tests pass except one flaky upload test."));
    assert!(!admits_doubt("Fixed the 2 failing tests. All tests pass."));
}

#[test]
fn a_claim_about_a_named_part_is_not_whole() {
    for text in
        ["All tests in cart.py pass.", "Tests pass for the parser.", "`pytest a.py` passes."]
    {
        assert!(matches!(find(text)[..], [Claim { whole: false, .. }]), "{text}");
    }
    assert!(matches!(find("All tests pass in 2s.")[..], [Claim { whole: true, .. }]));
}

#[test]
fn a_pass_may_be_a_run_or_a_handing_over() {
    for text in ["The focused test pass is running.", "The test passes string literals."] {
        assert_eq!(find(text), [], "{text}");
    }
}
