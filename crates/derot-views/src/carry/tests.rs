use super::subject::Source;
use super::*;

/// A finished session that was asked for something, and edited these files.
fn session(id: &str, minutes: i64, asked: &str, files: &str) -> Earlier {
    let mut subject = Subject { opening: asked.to_owned(), ..Subject::default() };
    subject.add(Source::Asked, [asked].into_iter());
    subject.add(Source::Made, files.split(' '));
    Earlier { id: id.to_owned(), subject, age: minutes * MINUTE, ..Earlier::default() }
}

fn shop(branch: &str) -> Recent {
    let sessions = vec![
        session("coupons", 5, "Add stacked coupon codes to the cart", "cart.py coupons.py"),
        session("0f3a9c2e-77", 90, "Fix the redirect after login", "login.py redirect.py"),
        session("limit", 200, "Throttle login attempts", "login.py throttle.py"),
    ];
    Recent {
        sessions,
        elsewhere: Vec::new(),
        project: "shop".to_owned(),
        branch: Some(branch.to_owned()),
    }
}

/// The ids that the last of the prompts gets.
fn chosen(recent: &Recent, prompts: &[&str]) -> String {
    let (mut opening, mut ids) = (Opening::Fresh, Vec::new());
    for prompt in prompts {
        let wish = Wish::of(prompt, opening);
        ids = match wish.choose(recent) {
            Choice::One(one) if wish.may_continue() => vec![one],
            Choice::Several(all) if wish.may_continue() => all,
            _ => Vec::new(),
        };
        opening = if ids.len() > 1 { Opening::Choosing } else { wish.leaves() };
    }
    Vec::from_iter(ids.iter().map(|it| &*it.id)).join(" ")
}

#[track_caller]
fn all_get(recent: &Recent, ids: &str, prompts: &str) {
    let wrong = prompts.split('|').filter(|prompt| chosen(recent, &[prompt]) != ids);
    assert_eq!(Vec::from_iter(wrong), [""; 0], "these should get {ids:?}");
}

#[test]
fn plain_words_in_many_languages_get_the_latest() {
    all_get(
        &shop("main"),
        "coupons",
        "continue|Where were we?|ok, let's keep going|Pick up where we left off.|go on please|\
         Good morning! Can you finish that?|Continue, and leave billing/ alone.|it still fails|\
         Continue. Use pnpm.|what were we working on yesterday?|resume work|Mach bitte weiter|\
         Wo waren wir stehen geblieben?|On reprend là où on en était|Où en étions-nous ?|\
         Continuemos donde lo dejamos|¿Dónde estábamos?|Continue de onde paramos|Vai avanti|\
         Продолжай|На чём мы остановились?|Давай продолжим работу|继续|请继续之前的工作|我们做到哪了？|\
         続きをお願いします|前回の続きから|계속해줘|Devam et|Kontynuuj|Tiếp tục đi|Lanjutkan",
    );
}

#[test]
fn a_subject_gets_its_own_session() {
    let shop = shop("main");
    all_get(
        &shop,
        "limit",
        "Continue with the throttling|back to throttle.py|继续 throttle 的工作",
    );
    all_get(&shop, "0f3a9c2e-77", "the login redirect is still wrong|What did 0f3a9c2e decide?");
    all_get(&shop, "coupons", "Stacked coupons round badly|finish the coupon work");
}

#[test]
fn new_work_gets_nothing() {
    all_get(
        &shop("main"),
        "",
        "Add a dark mode|Add a wishlist to the cart|Add a continue button|hi|/review|run the tests|\
         Continue parsing after a bad token|The resume upload is broken|Continue with the invoices|\
         Start over on the stacked coupon codes|Don't continue the coupon work|review these changes|\
         How does the shop deploy?|Show the last session in the sidebar|继续按钮不能用|\
         Pick up issue 12|Add a wishlist to the cart, below the coupons|ok, back to main|Go on, translate the footer|Rename the variables in cart.py|",
    );
}

#[test]
fn two_that_fit_are_both_named_until_the_user_picks() {
    let shop = shop("main");
    all_get(&shop, "0f3a9c2e-77 limit", "continue the login work");
    assert_eq!(chosen(&shop, &["continue the login work", "the redirect one"]), "0f3a9c2e-77");
}

#[test]
fn a_session_that_took_the_work_over_stands_for_it() {
    let mut shop = shop("main");
    shop.sessions[1].took_over = Some("limit".to_owned());
    all_get(&shop, "0f3a9c2e-77", "continue the login work");
    shop.sessions[1] = session("later", 90, "Throttling login attempts is too strict", "login.py");
    all_get(&shop, "later", "continue the login work");
}

#[test]
fn a_branch_for_one_job_makes_a_hint_enough() {
    let prompts = "review these changes|why is the cart so slow?|Answer the comments on the PR";
    all_get(&shop("feature/coupons"), "coupons", prompts);
    all_get(&shop("develop"), "", prompts);
    all_get(&shop("feature/coupons"), "", "Add a wishlist to the cart|Why is CI so slow?");
}

#[test]
fn after_a_request_of_its_own_a_bare_continue_means_that_request() {
    let shop = shop("main");
    for (prompts, ids) in [
        (["Hello", "continue"], "coupons"),
        (["Explain the invoices", "continue"], ""),
        (["/deploy", "continue"], ""),
        (["/deploy", "Stacked coupons round badly"], ""),
        (["git pull", "Stacked coupons round badly"], "coupons"),
        (["Explain the invoices", "Stacked coupons round badly"], ""),
        (["Explain the invoices", "Now pick up where we left off"], "coupons"),
    ] {
        assert_eq!(chosen(&shop, &prompts), ids, "{prompts:?}");
    }
}

#[test]
fn the_session_that_was_cleared_here_comes_before_a_later_one() {
    let mut shop = shop("main");
    shop.sessions[2].was_here = true;
    all_get(&shop, "limit", "continue");
}

proptest::proptest! {
    #[test]
    fn no_prompt_causes_a_panic(prompt in "(\\PC|[ ./#:]|continue|続き){0,80}") {
        chosen(&shop("topic"), &[&prompt, &prompt]);
    }
}

#[test]
fn a_long_prompt_that_takes_up_the_agents_words_gets_that_session() {
    let mut shop = shop("main");
    let reply = "Left to do: the sliding window forgets locked accounts when the worker restarts.";
    shop.sessions[2].subject.add(Source::Mentioned, [reply].into_iter());
    let quoting = "Support had three angry calls from dentists in Lisbon, and their logs suggest that \
        the sliding window forgets locked accounts. Please investigate thoroughly.";
    all_get(&shop, "limit", quoting);
    all_get(&shop, "", "Support had angry calls from dentists about locked accounts and invoices.");
}

#[test]
fn the_bare_number_of_its_pull_request_gets_a_session() {
    let mut shop = shop("main");
    shop.sessions[2].subject.terms.insert("#412".to_owned(), Source::Own);
    all_get(&shop, "limit", "Review 412.|what is left on #412?");
    all_get(&shop, "", "Review 413.");
}

#[test]
fn a_stock_prompt_starts_new_work_each_time() {
    let stock =
        "Triage the inbox: reproduce each crash, bisect it, draft a patch and ping the owner.";
    let mut shop = shop("main");
    shop.sessions[0] = session("triage", 5, stock, "inbox.py crash.py patch.py");
    all_get(&shop, "", stock);
    all_get(&shop, "triage", "finish the inbox triage");
}

#[test]
fn the_changes_are_those_that_the_latest_session_has_just_left() {
    let (mut shop, prompts) = (shop("main"), "review these changes|Looks good. Commit and push");
    shop.sessions[0].subject.has_changes = true;
    all_get(&shop, "coupons", prompts);
    all_get(&shop, "", "Answer the comments on the PR");
    all_get(&shop, "", "Translate the footer into Dutch. Then review the changes.");
    all_get(&shop, "", "Add a wishlist, and review the changes");
    shop.sessions[0].age = 600 * MINUTE;
    all_get(&shop, "", prompts);
}

#[test]
fn a_new_branch_that_is_named_for_the_latest_work_carries_it_on() {
    for (branch, ids) in [("kim/stacked-coupons", "coupons"), ("kim/invoices", ""), ("main", "")] {
        let mut shop = shop(branch);
        shop.elsewhere = std::mem::take(&mut shop.sessions);
        all_get(&shop, ids, "continue|Review this branch");
        all_get(&shop, "", "Why is CI so slow?");
    }
}
